/* What tracing a stopped thread needs to know about the machine that spile runs on. */
#pragma once

#include "path/record/task.h"

#ifdef __aarch64__
#define MACHINE_SYSCALL_LENGTH 4
#else
#define MACHINE_SYSCALL_LENGTH 2
#define MACHINE_TRAP_FLAG 0x100
#endif

/* What an interrupted system call returns while the kernel decides whether to restart it. */
enum {
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

static inline bool machine_result_restarts(s64 result)
{
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

u64 machine_pc(const struct task *task);
void machine_set_pc(struct task *task, u64 pc);

/* Whether PTRACE_GET_SYSCALL_INFO's @architecture is the one that SYS_* numbers are for. */
bool machine_is_own_abi(u32 architecture);

/* Whether the kernel, on resuming the thread, will move it back to restart a system call. */
bool machine_will_restart(const struct task *task);

/*
 * A few system calls fail with EINTR merely because a tracer stopped the thread. This has them
 * restart unless a signal handler runs. Call it only at a signal's stop or PTRACE_EVENT_STOP.
 */
void machine_undo_interruption(struct task *task);

/* Prepares to run task->instruction alone, and returns the ptrace request that does it. */
int machine_begin_step(struct task *task);

/* Removes all that a step left behind. */
void machine_end_step(struct task *task, bool has_run);
