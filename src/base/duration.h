/* Lengths of time, in nanoseconds. */
#pragma once

#include <time.h>

#include "base/base.h"

/*
 * Parses a number, such as 2, 0.5 or 1e-5, and an optional unit: ns, us, ms, s, m or h. The default
 * is seconds. It rounds to the nearest nanosecond. Zero is accepted; a negative time, or one above
 * 4e9 seconds, is not.
 */
bool duration_parse(const char *text, u64 *nanoseconds);

static inline s64 timespec_ns(struct timespec time)
{
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}
