/* Functions whose parameters, locals and results take every form that a probe has to read. */
// build values:
// build values-O0: -O0 -fstack-protector-all
// build values-dwarf4 on x86_64: -gdwarf-4
// build values-fixed on x86_64: -no-pie -fno-pie
// build values-lto on x86_64: -flto
// build values-packed on x86_64: -gz -fcf-protection
// build values-clang with clang on x86_64:
// build values-clang-O0 with clang on x86_64: -O0 -gdwarf-4
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#ifdef __clang__
#define OPAQUE __attribute__((noinline, used))
#else
#define OPAQUE __attribute__((noipa))
#endif

enum colour {
	RED = -1,
	GREEN = 7
};

struct pair {
	long first, second;
};

struct record {
	int small : 3;
	unsigned wide : 20;
	union {
		int whole;
		struct {
			short low, high;
		};
	};
	struct pair pair;
	char name[8];
	enum colour colour;
	int grid[2][3];
};

volatile long sink;
volatile int seed = 5;
static volatile int hidden = 41;
__thread long per_thread = 17;
struct record global = { -2, 70000, { 0x20001 }, { 8, 9 }, "global", GREEN, { {}, { 4, 5, 6 } } };

OPAQUE void consume(long value)
{
	sink = value;
}

OPAQUE int8_t narrow(int8_t a, uint8_t b, int16_t c, uint32_t d, bool e)
{
	consume(a + b + c + d + e);
	return a;
}

OPAQUE long many(long a, long b, long c, long d, long e, long f, long g, long h, int i, long j)
{
	return a + b + c + d + e + f + g + h + i + j;
}

OPAQUE struct pair swap(struct pair pair)
{
	return (struct pair){ pair.second, pair.first };
}

OPAQUE int inspect(struct record *record, struct pair *inner)
{
	static int calls = 100;

	consume(inner->first + calls++ + hidden++ + per_thread++);
	return -record->whole;
}

OPAQUE long forget(long early)
{
	volatile long doubled = early * 2;

	consume(doubled); /* line: doubled */
	for (int turn = 0; turn < seed - 3; turn++)
		consume(turn); /* line: loop */
	sink = 0;	       /* line: late */
	return seed;
}

OPAQUE void lose(void)
{
	long brief = seed;

	consume(brief); /* line: brief */
	sink = 1;	/* line: lost */
}

OPAQUE int jump(int count)
{
	if (count > seed)
		goto done;
	consume(count);
	count += seed;
done:
	consume(count);
	return count;
}

int main(void)
{
	int one = seed - 4;

	/* An aarch64 kernel learns the thread pointer only when the thread is switched out. */
	usleep(20 * 1000);
	sink = (uint8_t)narrow((int8_t)(-3 * one), 200 * one, (int16_t)(-300 * one),
			       4000000000U * one, one);
	sink = many(one, 2L * one, 3L * one, 4L * one, 5L * one, 6L * one, 7L * one, 8L * one,
		    -9 * one, 10L * one);
	sink = swap((struct pair){ 11L * one, 22L * one }).first;
	sink = inspect(&global, &global.pair);
	sink = forget(21L * one);
	sink = jump(one) + jump(9 * one);
	return 0;
}
