/* What tracing a stopped thread needs to know about the machine that spile runs on. */
#pragma once

#include "path/tracer/task.h"

static inline u64 machine_pc(const struct task *task)
{
	return task->registers.TRACEE_PC;
}

static inline void machine_set_pc(struct task *task, u64 pc)
{
	task->registers.TRACEE_PC = pc;
	task->registers_changed = true;
}

/* Prepares to run task->instruction alone, and returns the ptrace request that does it. */
int machine_begin_step(struct task *task);

/* Removes all that a step left behind. */
void machine_end_step(struct task *task, bool has_run);
