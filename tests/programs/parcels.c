/* parcels [COUNT]: calls ship(0), ship(1) and so on, with values of every shape for events. */
// build parcels:
// build parcels-O0: -O0
// build parcels-fixed: -no-pie -fno-pie
// build parcels-padded: -fpatchable-function-entry=2
#define _SDT_HAS_SEMAPHORES 1
#include <stdlib.h>
#include <sys/sdt.h>

#define WHOLE __attribute__((noipa))

struct point {
	int x, y;
};

struct parcel {
	char name[8];
	struct point corner, *centre;
	unsigned spare : 7, sides : 4;
	short steps[3];
	union {
		long weight;
		void *unused;
	};
};

volatile long sink;
long shipped;
const char *carrier = "barge";
__thread int private_count;
unsigned short parcels_sent_semaphore __attribute__((section(".probes")));

static inline __attribute__((always_inline)) void note(long amount)
{
	sink += amount;
}

WHOLE int ship(int number, const char *label, struct parcel *parcel)
{
	int area = parcel->corner.x * parcel->corner.y + number;

	note(area);
	sink += area + label[0];
	shipped++;
	return -1 - number;
}

WHOLE long by_value(struct point point)
{
	private_count++;
	return (long)point.x * point.y;
}

WHOLE long descend(long depth)
{
	long below = depth ? descend(depth - 1) : 0;

	sink = below;
	return below + 1;
}

/* On x86-64 it begins with a lock prefix, which uprobes cannot step over. */
WHOLE void count_atomically(void)
{
	__atomic_fetch_add(&sink, 1, __ATOMIC_SEQ_CST);
}

#ifdef __x86_64__
/* It is never called. Only the kernel knows that it takes no uprobe on this instruction. */
WHOLE void stop_interrupts(void)
{
	__asm__ volatile("cli");
}
#endif

int main(int argc, char **argv)
{
	struct point centre = { -1, 7 };
	struct parcel parcel = { "crate", { 3, 4 }, &centre, 127, 9, { 10, -20, 30 }, { 500 } };
	int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;

	for (int number = 0; number < count; number++) {
		note(ship(number, "fragile", &parcel));
		if (parcels_sent_semaphore)
			STAP_PROBE2(parcels, sent, number, -5L);
	}
	count_atomically();
	return by_value((struct point){ count, 6 }) + descend(100) < 0;
}
