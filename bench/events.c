/*
 * events syscall|function|tail|pair COUNT [NANOSECONDS]: makes COUNT events, at most one in each
 * interval if one is given. With `pair`, a second thread calls the function too. Writes to the file
 * `result` the nanoseconds for each in its fastest batch, and overall.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	BATCHES = 40
};

static _Thread_local volatile long total;
long setting = 1;

__attribute__((noinline)) static void record(long number)
{
	total += number;
}

__attribute__((noinline)) long work(long number)
{
	record(number);
	return total + number;
}

__attribute__((noinline)) long relay(long number)
{
	return work(number + 1);
}

static void *work_forever(void *unused)
{
	for (unsigned number = 0;; number++)
		work(number);
	return unused;
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc < 3 || (!strcmp(argv[1], "pair") &&
			 pthread_create(&(pthread_t){ 0 }, NULL, work_forever, NULL)))
		return 2;

	int calls_kernel = !strcmp(argv[1], "syscall"), relays = !strcmp(argv[1], "tail");
	long batch_size = strtol(argv[2], NULL, 10) / BATCHES, number = 0;
	double interval = argc > 3 ? strtod(argv[3], NULL) : 0, start = now_ns(), best = 1e18;

	for (int batch = 0; batch < BATCHES; batch++) {
		double from = now_ns();

		for (long i = 0; i < batch_size; i++, number++) {
			while (interval && now_ns() < start + interval * (double)number)
				continue;
			if (calls_kernel)
				syscall(SYS_getppid, number);
			else if (relays)
				relay(number);
			else
				work(number);
		}

		double each = (now_ns() - from) / (double)batch_size;

		best = each < best ? each : best;
	}

	FILE *result = fopen("result", "w");

	return !result ||
	       fprintf(result, "%f %f\n", best, (now_ns() - start) / (double)number) < 0 ||
	       fclose(result);
}
