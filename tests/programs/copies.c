/* Functions that the optimiser inlines, clones and splits. Each is called CALLS times in all. */
// build copies:
// build copies-O0: -O0
// build copies-O3 on x86_64: -O3
// build copies-Os on x86_64: -Os
// build copies-lto on x86_64: -flto
#include <stdlib.h>

enum {
	CALLS = 12
};

struct box {
	long unused, content;
};

volatile long sink;
volatile int third = CALLS / 3;

/* Inlined where it is called by name, and out of line for the pointer. */
static inline void both(int number)
{
	sink += number;
}

void (*volatile pointer)(int) = both;

/* .isra: only the content is passed. */
static __attribute__((noinline)) long unboxed(const struct box *box, int number)
{
	sink += box->content + number;
	return sink;
}

/* .isra again: no caller wants the result, so none is made. */
static __attribute__((noinline)) long ignored(int number)
{
	sink += number;
	return 1000L + number;
}

/* .constprop */
static __attribute__((noinline)) void scaled(int number, int scale)
{
	sink += (long)number * scale;
}

/* .part: the test is inlined, and the rest is a function of its own. */
void split(int number)
{
	if (__builtin_expect(number % 2, 1))
		return;
	for (int i = 0; i < number; i++) {
		sink += i;
		sink ^= sink >> 3;
		sink *= sink + 7;
		sink -= sink / 5;
		srand(sink);
		srand(sink + rand());
	}
}

static __attribute__((noinline, cold)) void complain(void)
{
	sink = 0;
}

/* .cold */
__attribute__((noinline)) int chilly(int number)
{
	if (number % 4 == 0) {
		complain();
		complain();
		return -number;
	}
	sink += number;
	return number;
}

int main(void)
{
	struct box box = { sink, sink };

	for (int i = 0; i < third; i++) {
		both(3 * i);
		both(3 * i + 1);
		pointer(3 * i + 2);
		split(3 * i);
		split(3 * i + 1);
		split(3 * i + 2);
	}
	for (int i = 0; i < 3 * third; i++) {
		box.content = unboxed(&box, i);
		ignored(i);
		scaled(i, 7);
		sink += chilly(i);
	}
	return 0;
}
