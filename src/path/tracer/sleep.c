#include "path/tracer/sleep.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	POLL_NS = 200 * 1000,
	SECOND = 1000 * 1000 * 1000,
};

/* The wait is on this word, so a signal that comes just before it is not missed. */
static volatile u32 wake_count;

void sleep_wake(UNUSED int signal)
{
	wake_count++;
}

void sleep_prepare(void)
{
	sigset_t child;

	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = sleep_wake, .sa_flags = SA_RESTART },
		  NULL);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_UNBLOCK, &child, NULL);
}

u32 sleep_wake_count(void)
{
	return wake_count;
}

static struct timespec to_timespec(u64 time)
{
	time = monotonic_to_local(time);
	return (struct timespec){ time / SECOND, time % SECOND };
}

void doorbells_add(struct doorbells *doorbells, const u32 *word, u32 seen)
{
	if (doorbells->count < FUTEX_WAITV_MAX - 1)
		doorbells->items[doorbells->count++] =
			(struct futex_waitv){ seen, (uintptr_t)word, FUTEX_32, 0 };
}

void sleep_until(u64 deadline, u32 seen, struct doorbells *doorbells)
{
	struct futex_waitv *words = doorbells->items;
	struct timespec soon = to_timespec(MIN(deadline, monotonic_ns() + POLL_NS));
	struct timespec until = to_timespec(deadline);
	size_t count = doorbells->count + 1;

	words[count - 1] = (struct futex_waitv){ seen, (uintptr_t)&wake_count,
						 FUTEX_32 | FUTEX_PRIVATE_FLAG, 0 };
	/* Doorbells that do not fit are polled, and so are all where a sandbox refuses the call. */
	if (syscall(SYS_futex_waitv, words, count, 0, count == FUTEX_WAITV_MAX ? &soon : &until,
		    CLOCK_MONOTONIC) < 0 &&
	    errno != EAGAIN && errno != ETIMEDOUT && errno != EINTR)
		syscall(SYS_futex, &wake_count, FUTEX_WAIT_BITSET_PRIVATE, seen,
			count > 1 ? &soon : &until, NULL, FUTEX_BITSET_MATCH_ANY);
}
