/*
 * The patcher's thread sleeps in waitid(), which nothing but a signal can cut short. So a second
 * thread waits on the bells of all status pages, and sends it one.
 */
#include <linux/futex.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "patch/state.h"

#define WAKE_SIGNAL SIGURG /* which is ignored by default, as it still is in other threads */

enum {
	TICK_NS = 200 * 1000 * 1000,
	POLL_NS = 1000 * 1000, /* for bells that one wait cannot cover */
	SECOND = 1000 * 1000 * 1000,
};

struct patch_doorbell {
	pthread_t waiter, listener;
	pthread_mutex_t lock; /* of .pages */
	VEC(struct patch_status *) pages;
	_Atomic u32 changes; /* a futex */
	_Atomic bool is_ending;

	/* When spile dies, the kernel walks this list and clears the owner of each page. */
	struct robust_list_head robust;
};

/* A signal handler has no other way to reach the state of its thread. */
static _Thread_local sigjmp_buf *volatile waiting;
static _Thread_local volatile bool is_woken;

static void on_wake(UNUSED int signal)
{
	is_woken = true;
	if (waiting)
		siglongjmp(*waiting, 1);
}

void doorbell_wake(pthread_t thread)
{
	pthread_kill(thread, WAKE_SIGNAL);
}

/* It changes nothing, so it can be left at any instant. */
bool doorbell_wait(int tid, siginfo_t *report)
{
	sigjmp_buf start;

	if (!sigsetjmp(start, false)) {
		waiting = &start;
		if (!is_woken &&
		    syscall(SYS_waitid, tid ? P_PID : P_ALL, tid, report,
			    WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD, NULL) == 0) {
			waiting = NULL;
			return true;
		}
		if (!is_woken && !tid)
			syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0); /* no thread is left */
	}
	waiting = NULL;
	is_woken = false;
	return false;
}

/* Gives how many of @words it has filled, and whether some bell is waiting for an answer. */
static size_t list_bells(struct patch_doorbell *doorbell, struct futex_waitv *words, bool *rings)
{
	size_t count = 1;

	words[0] = (struct futex_waitv){ doorbell->changes, (uintptr_t)&doorbell->changes, FUTEX_32,
					 0 };
	pthread_mutex_lock(&doorbell->lock);
	vec_for_each(page, &doorbell->pages) {
		u32 seen = __atomic_load_n(&(*page)->bell, __ATOMIC_RELAXED);

		*rings |= seen != 0;
		if (count < FUTEX_WAITV_MAX)
			words[count++] = (struct futex_waitv){ seen, (uintptr_t) & (*page)->bell,
							       FUTEX_32, 0 };
	}
	pthread_mutex_unlock(&doorbell->lock);
	return count;
}

static void *listen_to_bells(void *data)
{
	struct patch_doorbell *doorbell = data;
	struct futex_waitv words[FUTEX_WAITV_MAX];

	for (u64 tick = 0;;) {
		bool rings = false;
		size_t count = list_bells(doorbell, words, &rings);
		u64 now = monotonic_ns();

		if (doorbell->is_ending)
			return NULL;
		if (rings || now >= tick) {
			doorbell_wake(doorbell->waiter);
			tick = now + TICK_NS;
		}

		u64 end = monotonic_to_local(rings || count == FUTEX_WAITV_MAX ? now + POLL_NS :
										 tick);

		/* Where a sandbox refuses the call, all bells are polled. */
		if (syscall(SYS_futex_waitv, words, count, 0,
			    &(struct timespec){ end / SECOND, end % SECOND },
			    CLOCK_MONOTONIC) < 0 &&
		    errno != EAGAIN && errno != ETIMEDOUT)
			nanosleep(&(struct timespec){ 0, POLL_NS }, NULL);
	}
}

static void announce_change(struct patch_doorbell *doorbell)
{
	doorbell->changes++;
	syscall(SYS_futex, &doorbell->changes, FUTEX_WAKE, 1);
}

struct patch_doorbell *doorbell_create(void)
{
	struct patch_doorbell *doorbell = xcalloc(1, sizeof(*doorbell));
	sigset_t wake;

	doorbell->waiter = pthread_self();
	doorbell->robust.list.next = &doorbell->robust.list;
	doorbell->robust.futex_offset = -getpagesize();
	syscall(SYS_set_robust_list, &doorbell->robust, sizeof(doorbell->robust));
	pthread_mutex_init(&doorbell->lock, NULL);
	sigaction(WAKE_SIGNAL,
		  &(struct sigaction){ .sa_handler = on_wake, .sa_flags = SA_RESTART | SA_NODEFER },
		  NULL);
	if (pthread_create(&doorbell->listener, NULL, listen_to_bells, doorbell))
		BUG("cannot start a thread");
	sigemptyset(&wake);
	sigaddset(&wake, WAKE_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &wake, NULL);
	return doorbell;
}

void doorbell_destroy(struct patch_doorbell *doorbell)
{
	doorbell->is_ending = true;
	announce_change(doorbell);
	pthread_join(doorbell->listener, NULL);
	syscall(SYS_set_robust_list, NULL, sizeof(doorbell->robust));
	vec_free(&doorbell->pages);
	free(doorbell);
}

/* It lies in a private page after the shared one, where no process can reach it. */
static struct robust_list *robust_entry(struct patch_status *status)
{
	return (struct robust_list *)((u8 *)status + getpagesize());
}

struct patch_status *doorbell_add(struct patch_doorbell *doorbell, int fd, struct error *error)
{
	const int access = PROT_READ | PROT_WRITE, page = getpagesize();
	struct patch_status *status =
		mmap(NULL, 2 * page, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (status == MAP_FAILED ||
	    mmap(status, page, access, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
		error_set(error, errno, "memory cannot be shared with it");
		if (status != MAP_FAILED)
			munmap(status, 2 * page);
		return NULL;
	}
	robust_entry(status)->next = doorbell->robust.list.next;
	__atomic_store_n(&doorbell->robust.list.next, robust_entry(status), __ATOMIC_SEQ_CST);
	__atomic_store_n(&status->owner, gettid(), __ATOMIC_SEQ_CST);
	pthread_mutex_lock(&doorbell->lock);
	vec_push(&doorbell->pages, status);
	pthread_mutex_unlock(&doorbell->lock);
	announce_change(doorbell);
	return status;
}

void doorbell_remove(struct patch_doorbell *doorbell, struct patch_status *status)
{
	struct robust_list *before = &doorbell->robust.list;

	__atomic_store_n(&status->owner, 0, __ATOMIC_SEQ_CST);
	while (before->next != robust_entry(status))
		before = before->next;
	before->next = before->next->next;
	pthread_mutex_lock(&doorbell->lock);
	vec_retain(page, &doorbell->pages, *page != status);
	pthread_mutex_unlock(&doorbell->lock);
	munmap(status, 2 * getpagesize());
}
