/* Sorting and binary search. The search is a macro so that its comparison needs no call. */
#pragma once

#include "base/base.h"

/* -1, 0 or 1, for a comparison function. */
static inline int compare_u64(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

/* The comparison function for an array of u64. */
static inline int compare_u64_items(const void *a, const void *b)
{
	return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

/*
 * The index of the first of @count items for which @is_before is false, or @count if there is none.
 * The items for which it is true must all come first. In @is_before, @item points at an item:
 *
 *	partition_point(row, rows, count, row->address < address)
 *
 * finds the first row at or above an address. With <= it finds the first row above the address, so
 * the row before that, if any, is the last at or below it.
 */
#define partition_point(item, array, count, is_before)                                             \
	({                                                                                         \
		typeof(&*(array)) search_items_ = (array);                                         \
		size_t search_low_ = 0, search_high_ = (count);                                    \
		while (search_low_ < search_high_) {                                               \
			size_t search_middle_ = (search_low_ + search_high_) / 2;                  \
			typeof(search_items_)(item) = &search_items_[search_middle_];              \
			if (is_before)                                                             \
				search_low_ = search_middle_ + 1;                                  \
			else                                                                       \
				search_high_ = search_middle_;                                     \
		}                                                                                  \
		search_low_;                                                                       \
	})

#define vec_partition_point(item, vec, is_before)                                                  \
	partition_point(item, (vec)->items, (vec)->count, is_before)
