/* The system calls that change what the recorder knows about a process. */
#pragma once

#include "path/tracer/task.h"

/* Whether a translated thread must stop for the system call @number and make it natively. */
bool syscall_needs_tracer(long number);

/* Whether task->syscall can restrict what the thread may do. */
bool syscall_may_confine(const struct task *task);

/* Whether the process or thread that task->syscall creates shares its memory. */
bool syscall_shares_memory(const struct task *task);

/*
 * The addresses whose mappings it may change, and how many ranges that is. On entry @result is 0,
 * and the answer is those that the program named.
 */
size_t syscall_remaps(const struct task *task, s64 result, struct range ranges[2]);

/* Whether the call sets a limit on address space. */
bool syscall_limits_memory(const struct task *task);

/* A descriptor that the call has opened or mapped, if code might be rewritten through it; or -1. */
int syscall_opened_file(const struct task *task, s64 result);
