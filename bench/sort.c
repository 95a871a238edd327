/* sort COUNT: sorts that many numbers with qsort, which is nearly all calls and branches. */
#include <stdio.h>
#include <stdlib.h>

static long comparisons;

static int compare(const void *a, const void *b)
{
	comparisons++;
	return *(const int *)a - *(const int *)b;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	int *numbers = malloc((count + 1) * sizeof(*numbers));
	unsigned seed = 1;

	if (!numbers)
		return 1;
	for (long i = 0; i < count; i++)
		numbers[i] = rand_r(&seed) % 1000000;
	qsort(numbers, count, sizeof(*numbers), compare);
	printf("%ld\n", comparisons);
	free(numbers);
	return 0;
}
