/* Ranges of addresses. Each includes its start and excludes its end. */
#pragma once

#include "base/vec.h"

struct range {
	u64 start, end;
};

struct ranges VEC_OF(struct range);

static inline bool ranges_contain(const struct ranges *ranges, u64 address)
{
	vec_for_each(range, ranges) {
		if (address >= range->start && address < range->end)
			return true;
	}
	return false;
}
