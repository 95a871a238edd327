/*
 * Makes the system calls go on that the tracer's stops have cut short; see sys/cut_call.h and
 * sys/short_write.h.
 */
#pragma once

#include "path/tracer/task.h"

/* Call it at each stop but a system call's entry, while the registers are the kernel's. */
void waits_notice(struct task *task);

/* Call it only at the stop for @signal, or with 0 at PTRACE_EVENT_STOP. */
void waits_restart(struct task *task, int signal);

/* At the exit of a system call: whether it is a write that a signal has cut short. */
bool writes_was_interrupted(struct task *task);

/* If the thread is at the end of a short write, has it write the rest when it is resumed. */
bool writes_finish_short(struct task *task);

/* At its next stop but that of the call's entry, puts it back in the program's code. */
void writes_return_short(struct task *task);
