/* The tracer's one way to wait: for a thread to stop, for a doorbell to ring, or for a time. */
#pragma once

#include <linux/futex.h>

#include "base/base.h"

/* Futexes in shared memory, each with the value that it was last seen to have. */
struct doorbells {
	struct futex_waitv items[FUTEX_WAITV_MAX];
	size_t count;
};

/* If there are too many, the sleep is cut short, so that the rest are polled. */
void doorbells_add(struct doorbells *doorbells, const u32 *word, u32 seen);

/* The first has SIGCHLD call the second, a signal handler, whose calls the third counts. */
void sleep_prepare(void);
void sleep_wake(int signal);
u32 sleep_wake_count(void);

/* Returns early if the count is no longer @seen. @doorbells are used up. */
void sleep_until(u64 deadline, u32 seen, struct doorbells *doorbells);
