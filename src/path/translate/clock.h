/*
 * Turns time-stamp counts, which translated code can read cheaply, into monotonic time. Counts are
 * placed between readings of both clocks, so the counter's rate need be neither known nor exact.
 */
#pragma once

#include "base/base.h"

struct clock_reading {
	u64 count, time;
};

struct clock {
	struct clock_reading old, middle, last;
	double rate; /* nanoseconds a count */
};

struct clock clock_start(void);

/* For a count that was read in the last second or so. The result is never in the future. */
u64 clock_time(struct clock *clock, u64 count);
