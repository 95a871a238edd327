/*
 * crowd THREADS CALLS: each thread calls speak() with the call's number and a text of its own,
 * which is 200 of one letter.
 */
// build crowd:
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
	MOST_THREADS = 1024,
	TEXT_LENGTH = 200
};

static long calls;
static pthread_barrier_t start;
static volatile long total;

__attribute__((noinline)) long speak(long number, const char *text)
{
	total += number + text[0];
	return number;
}

static void *run(void *index)
{
	char text[TEXT_LENGTH + 1] = "";

	memset(text, 'a' + (int)((long)index % 26), TEXT_LENGTH);
	pthread_barrier_wait(&start);
	for (long number = 0; number < calls; number++)
		total += speak(number, text);
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t threads[MOST_THREADS];

	if (count < 1 || count > MOST_THREADS)
		return 2;
	calls = strtol(argv[2], NULL, 10);
	pthread_barrier_init(&start, NULL, count);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, run, (void *)i))
			return 1;
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
