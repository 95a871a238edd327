/* frames ROUNDS: does a fixed amount of work under 20 frames, by 256 different paths. */
#include <stdlib.h>

#define FRAME __attribute__((noinline))

/* With work(), main() and the three of the C library's start, these make 20. */
enum {
	DEPTH = 15
};

static volatile unsigned sink;

static FRAME void work(void)
{
	for (int i = 0; i < 10000; i++)
		sink += i;
}

static void right(int depth, unsigned path);

/* NOLINTNEXTLINE(misc-no-recursion) */
static FRAME void left(int depth, unsigned path)
{
	if (depth == DEPTH)
		work();
	else
		(path & 1 ? right : left)(depth + 1, path / 2);
	sink++;
}

static FRAME void right(int depth, unsigned path)
{
	(path & 1 ? right : left)(depth + 1, path / 2);
	sink--;
}

int main(int argc, char **argv)
{
	for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0; round > 0; round--)
		left(1, round % 256);
	return 0;
}
