/*
 * Makes system calls in another process, through a thread that ptrace has stopped. No code is
 * changed, so the other threads may run on. Afterwards the thread has its registers and signal mask
 * back, and a system call that the stop interrupted will still be restarted.
 *
 * The thread must have been seized with PTRACE_O_TRACESYSGOOD, and not be inside a system call.
 */
#pragma once

#include "base/error.h"
#include "sys/maps.h"
#include "sys/tracee.h"

/* The caller sets the first group of members, and zeroes the rest. */
struct injection {
	int tid;
	int memory_fd;		 /* /proc/TID/mem, open for writing */
	u64 syscall_instruction; /* from inject_find_syscall() */
	/* Takes the status of the thread's next stop, or fails if it died. NULL uses waitpid(). */
	bool (*await)(void *context, int *status);
	void *context;

	int failure;	       /* an errno, once no more calls can be made */
	bool skips_group_stop; /* so the caller must stop the thread again */
	struct user_regs_struct registers;
	u64 mask;
};

/* The address of a system call instruction in one of the process's mappings, or 0. */
u64 inject_find_syscall(int memory_fd, const struct maps_entry *mappings, size_t count);

void inject_begin(struct injection *injection);
void inject_end(struct injection *injection);

/* Returns the call's result, or a negated errno. */
#define inject(injection, number, ...) inject_syscall(injection, number, (u64[6]){ __VA_ARGS__ })
s64 inject_syscall(struct injection *injection, long number, const u64 arguments[6]);

/*
 * Maps @size bytes of new shared memory in the process, at *@address, with mmap()'s @protection.
 * Its maps show up to 15 bytes of @name. Returns a descriptor by which the caller can map it too,
 * or -1. The process keeps no descriptor, and cannot shrink the file. An error calls the process
 * "it".
 */
int inject_shared_memory(struct injection *injection, const char *name, size_t size, int protection,
			 u64 *address, struct error *error);
