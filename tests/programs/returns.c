/* returns threads|reads|deep|tails: calls that are hard to see the end of. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	THREADS = 300,
	DEPTH = 500
};

static pthread_barrier_t everyone;
static int ends[2];
volatile long sink;

/* No call returns until all have begun. */
__attribute__((noipa)) long gather(long number)
{
	pthread_barrier_wait(&everyone);
	return 2 * number;
}

static void *call_gather(void *number)
{
	sink = gather((long)number);
	return NULL;
}

static void *call_read(void *number)
{
	char byte;

	pthread_barrier_wait(&everyone);
	return read(ends[0], &byte, 1) == 1 ? number : NULL;
}

static void run_threads(void *(*body)(void *))
{
	static const char bytes[THREADS];
	pthread_t threads[THREADS];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256L * 1024);
	pthread_barrier_init(&everyone, NULL, THREADS + 1);
	if (pipe(ends))
		abort();
	for (long i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], &attributes, body, (void *)i))
			abort();
	pthread_barrier_wait(&everyone);
	usleep(body == call_read ? 500 * 1000 : 0);
	if (write(ends[1], bytes, sizeof(bytes)) != sizeof(bytes))
		abort();
	for (long i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

__attribute__((noipa)) long descend(long depth)
{
	sink = depth ? descend(depth - 1) : 0;
	return depth;
}

__attribute__((noipa)) long triple(long number)
{
	return 3 * number;
}

__attribute__((noipa)) long hand_over(long number)
{
	return number ? triple(number + 1) : -1;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "threads"))
		run_threads(call_gather);
	else if (!strcmp(mode, "reads"))
		run_threads(call_read);
	else if (!strcmp(mode, "deep"))
		descend(DEPTH);
	else
		sink = hand_over(0) + hand_over(4) + triple(100);
	return 0;
}
