/* ticks [COUNT [STATUS]]: calls tick(0), tick(1) and so on, then exits with STATUS. */
// build ticks:
// build ticks-O0: -O0
#include <stdlib.h>

static volatile long total;

__attribute__((noinline)) long tick(long number)
{
	total += number;
	return total;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	for (long number = 0; number < count; number++)
		tick(number);
	return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
