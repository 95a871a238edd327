#include "path/translate/clock.h"

#include "path/translate/backend.h"

enum {
	BASELINE_NS = 1000 * 1000 * 1000
};

/* The best of a few, since any one can be interrupted. */
static struct clock_reading read_both(void)
{
	struct clock_reading best = {};
	u64 least = UINT64_MAX;

	for (int i = 0; i < 3; i++) {
		u64 before = backend_read_counter(), time = monotonic_ns(),
		    spread = backend_read_counter() - before;

		if (spread <= least) {
			least = spread;
			best = (struct clock_reading){ (before + spread / 2) & COUNT_MASK, time };
		}
	}
	return best;
}

struct clock clock_start(void)
{
	struct clock_reading now = read_both();

	return (struct clock){ now, now, now, 0 };
}

static void advance(struct clock *clock)
{
	struct clock_reading now = read_both();

	/* Suspending the machine can reset the counter. */
	if (now.count <= clock->last.count) {
		clock->old = clock->middle = clock->last = now;
		return;
	}
	if (now.time - clock->middle.time > BASELINE_NS) {
		clock->old = clock->middle;
		clock->middle = now;
	}
	clock->last = now;
	clock->rate = (double)(now.time - clock->old.time) / (now.count - clock->old.count);
}

u64 clock_time(struct clock *clock, u64 count)
{
	double age;

	if (count > clock->last.count || clock->last.count - count > BASELINE_NS)
		advance(clock);
	age = count < clock->last.count ? (clock->last.count - count) * clock->rate : 0;
	return age < clock->last.time ? clock->last.time - (u64)age : 0;
}
