/* Runs one instruction of a stopped thread where it lies, and records what it did. */
#pragma once

#include "path/record/task.h"

/* Lets the thread run task->instruction. */
void step_begin(struct task *task);

/*
 * Call it at the thread's next stop other than PTRACE_EVENT_STOP, with the signal if it is for one.
 * Returns the signal that is the program's to receive, or 0.
 */
int step_end(struct task *task, int signal);
