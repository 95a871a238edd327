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
	u64 syscall_instruction; /* from inject_find_syscall(); or else */
	u64 recovery;		 /* from inject_find_recovery() */
	/* Takes the status of the thread's next stop, or fails if it died. NULL uses waitpid(). */
	bool (*await)(void *context, int *status);
	void *context;

	int failure;	       /* an errno, once no more calls can be made */
	bool skips_group_stop; /* so the caller must stop the thread again */
	bool is_group_stopped; /* at the end, with .recovery: so it resumes by PTRACE_LISTEN */
	struct user_regs_struct registers;
	struct user_regs_struct base; /* that each call starts from */
	u64 mask;
	struct iovec vectors;
	struct inject_saved *saved;
};

/* The address of a system call instruction in one of the process's mappings, or 0. */
u64 inject_find_syscall(int memory_fd, const struct maps_entry *mappings, size_t count);

/*
 * Unused bytes in the process's vDSO, or 0. Calls that are made from there are followed by code
 * that restores the thread, so it is unharmed even if its tracer dies halfway. One thread of a
 * process can use them at a time, and it must be at a PTRACE_EVENT_STOP.
 */
u64 inject_find_recovery(int memory_fd, const struct maps_entry *mappings, size_t count);

/* Whether a thread at @pc has yet to run the code that a killed tracer left at @recovery. */
bool inject_is_recovering(u64 recovery, u64 pc);

void inject_begin(struct injection *injection);
void inject_end(struct injection *injection);

/* In place of inject_end(), with .recovery: detaches the thread just before it makes one last call.
 */
void inject_and_detach(struct injection *injection, long number, const u64 arguments[6]);

/* Returns the call's result, or a negated errno. */
#define inject(injection, number, ...) inject_syscall(injection, number, (u64[6]){ __VA_ARGS__ })
s64 inject_syscall(struct injection *injection, long number, const u64 arguments[6]);

/*
 * Makes a file of @size bytes in the process's memory, which it has open as *@remote_fd until the
 * caller closes that. Otherwise it is like the next.
 */
int inject_memory_file(struct injection *injection, const char *name, size_t size, int *remote_fd,
		       struct error *error);

/*
 * Maps @size bytes of new shared memory in the process, at *@address, with mmap()'s @protection.
 * Its maps show up to 15 bytes of @name. Returns a descriptor by which the caller can map it too,
 * or -1. The process keeps no descriptor, and cannot shrink the file. An error calls the process
 * "it".
 */
int inject_shared_memory(struct injection *injection, const char *name, size_t size, int protection,
			 u64 *address, struct error *error);
