/*
 * path-within MODE: calls handle() in awkward ways. Inside it, inner() is called; outside, outer().
 * It prints how often handle() was entered from outside, and how often inner() was called.
 */
// build path-within: -static
// build path-within-dynamic:
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

enum request {
	PLAIN,
	RECURSE,
	TAIL_CALL,
	JUMP_OUT,
	JUMP_INSIDE,
	SIGNAL,
	SLEEP,
	CRASH,
};

static long calls, inner_calls;
static __thread jmp_buf outside, inside;
static volatile long sink;

KEPT static void inner(void)
{
	__atomic_add_fetch(&inner_calls, 1, __ATOMIC_RELAXED);
}

KEPT static void outer(long turns)
{
	while (turns--)
		sink++;
}

KEPT static void jump(jmp_buf to)
{
	inner();
	longjmp(to, 1);
}

KEPT static void catch_jump(void)
{
	if (!setjmp(inside))
		jump(inside);
	inner();
}

static void on_signal(int signal)
{
	sink += signal;
	inner();
}

KEPT static int finish(void)
{
	inner();
	return 1;
}

KEPT static int handle(enum request request, int depth)
{
	inner();
	if (request == RECURSE && depth < 5)
		handle(request, depth + 1);
	if (request == JUMP_OUT)
		jump(outside);
	if (request == JUMP_INSIDE)
		catch_jump();
	if (request == SIGNAL)
		raise(SIGUSR1);
	if (request == SLEEP)
		usleep(300000);
	if (request == CRASH)
		*(volatile int *)sink = 0; /* the last line */
	if (request == TAIL_CALL)
		return finish();
	inner();
	return 0;
}

KEPT static void serve(enum request request, long pause)
{
	__atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
	if (!setjmp(outside))
		handle(request, 0);
	outer(pause);
}

/* Some calls follow each other closely, and some are far apart. */
static void *serve_all(void *unused)
{
	for (int i = 0; i < 60; i++)
		serve(i % SLEEP, i % 7 ? 10 : 2000000);
	return unused;
}

static void *serve_until_input(void *unused)
{
	while (!poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, 1))
		serve(RECURSE, 1000);
	return unused;
}

static void in_threads(void *(*work)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	work(NULL);
	pthread_join(thread, NULL);
}

int main(int count, char **words)
{
	const char *mode = count > 1 ? words[1] : "";

	signal(SIGUSR1, on_signal);
	if (strcmp(mode, "slow") == 0) {
		for (int i = 0; i < 20; i++)
			serve(i == 12 ? SLEEP : PLAIN, 10);
	} else if (strcmp(mode, "crash") == 0) {
		serve(CRASH, 0);
	} else if (strcmp(mode, "victim") == 0) {
		puts("ready");
		fflush(stdout);
		in_threads(serve_until_input);
		puts(inner_calls == 12 * calls ? "right" : "wrong");
		return 0;
	} else if (strcmp(mode, "fork") == 0 && fork()) {
		return wait(NULL) < 0;
	} else {
		in_threads(serve_all);
	}
	printf("%ld %ld\n", calls, inner_calls);
	return 0;
}
