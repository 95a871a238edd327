/* Has a stopped thread make system calls for the recorder, and leaves no other trace in it. */
#pragma once

#include "path/record/task.h"

struct injection {
	struct task *task;
	struct user_regs_struct registers;
	u64 mask;
	int failure; /* an errno, once no more calls can be made */
};

struct injection inject_begin(struct task *task);
void inject_end(struct injection *injection);

/* Returns the result, or a negated errno. */
#define inject(injection, number, ...) inject_syscall(injection, number, (u64[6]){ __VA_ARGS__ })
s64 inject_syscall(struct injection *injection, long number, const u64 arguments[6]);
