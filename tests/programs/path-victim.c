/*
 * Something to attach to. Its threads sort, sleep, wait, come and go, and take signals, and each
 * checks its own results. It prints "ready", and at the end of its input "right" or what went
 * wrong. Given an argument, it keeps to the threads that it starts with, and only the timer
 * signals.
 */
// build path-victim: -static
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile int is_done, is_settled;
static volatile long ticks, sent, received;
static double expected;

static void must(int holds, const char *what)
{
	if (!holds) {
		printf("wrong: %s (%s)\n", what, strerror(errno));
		exit(1);
	}
}

__attribute__((noinline)) int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static double sort(void)
{
	unsigned seed = 1;
	int numbers[200];
	double digest = 0;

	for (int i = 0; i < 200; i++)
		numbers[i] = rand_r(&seed) % 1000;
	qsort(numbers, 200, sizeof(int), compare);
	for (int i = 0; i < 200; i++)
		digest = digest * 0.99 + numbers[i];
	return digest;
}

static void *sort_once(void *unused)
{
	must(sort() == expected, "sorting");
	return unused;
}

static void *keep_sorting(void *unused)
{
	while (!is_done)
		sort_once(NULL);
	return unused;
}

static void block_timer(void)
{
	sigset_t timer;

	sigemptyset(&timer);
	sigaddset(&timer, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &timer, NULL);
}

static void *keep_changing(void *sorter)
{
	pthread_t thread;
	int status;

	block_timer();
	for (int round = 0; !is_done; round++) {
		must(!nanosleep(&(struct timespec){ 0, 3000 * 1000 }, NULL), "sleeping");
		if (is_settled)
			continue;
		must(!pthread_create(&thread, NULL, sort_once, NULL), "making a thread");
		pthread_join(thread, NULL);
		sent += !pthread_sigqueue((pthread_t)sorter, SIGRTMIN, (union sigval){});
		if (round % 8)
			continue;
		if (!fork())
			_exit(sort() != expected);
		must(wait(&status) > 0 && !status, "a child");
	}
	return NULL;
}

static void on_signal(int signal)
{
	__atomic_add_fetch(signal == SIGALRM ? &ticks : &received, 1, __ATOMIC_RELAXED);
}

static void *sort_and_linger(void *unused)
{
	keep_sorting(NULL);
	for (int i = 0; i < 1000 && (is_done < 2 || received < sent); i++)
		usleep(10 * 1000);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t sorters[2], changer;
	char byte;

	is_settled = argc > 1 && *argv[1];
	expected = sort();
	signal(SIGALRM, on_signal);
	signal(SIGRTMIN, on_signal);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL);
	pthread_create(&sorters[0], NULL, sort_and_linger, NULL);
	pthread_create(&sorters[1], NULL, keep_sorting, NULL);
	pthread_create(&changer, NULL, keep_changing, (void *)sorters[0]);
	block_timer();
	puts("ready");
	fflush(stdout);

	must(read(0, &byte, 1) == 0, "reading");
	is_done = 1;
	pthread_join(changer, NULL);
	is_done = 2;
	pthread_join(sorters[0], NULL);
	pthread_join(sorters[1], NULL);
	must(ticks > 0 && received == sent, "counting signals");
	puts("right");
	return 0;
}
