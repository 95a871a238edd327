/*
 * Sorting for foreach: a stable, bottom-up merge sort of a linked list, one entry for each round.
 * It threads a link of its own through the entries, so the order of insertion stays.
 */
#include "abi/table.h"
#include "runtime/platform.h"

struct sorter {
	u64 link, order;
	ref head;
	ref tail;	 /* the link that the next entry is written to */
	ref left, right; /* the two runs being merged */
	u64 left_count, right_count;
	u64 run_length, count;
};

INLINE struct sorter *sorter_of(ref frame)
{
	return (struct sorter *)((struct frame *)heap_at(frame))->scratch;
}

INLINE ref *link_of(const struct sorter *sorter, ref entry)
{
	return heap_at(entry + sorter->link);
}

/* Whether the first entry goes after the second. */
INLINE bool goes_after(ref a, ref b, u64 order)
{
	u64 kind = ORDER_KIND(order);
	s64 x, y;

	a += ORDER_OFFSET(order);
	b += ORDER_OFFSET(order);
	if (kind == ORDER_STRING) {
		x = (s64)rt_string_compare(a, b);
		y = 0;
	} else if (kind == ORDER_NUMBER) {
		x = *(s64 *)heap_at(a);
		y = *(s64 *)heap_at(b);
	} else {
		x = y = 0;
		if (kind == EXTRACT_SUM || kind == EXTRACT_VARIANCE) {
			x = (s64)rt_stats_get(a, kind + EXTRACT_EXCESS);
			y = (s64)rt_stats_get(b, kind + EXTRACT_EXCESS);
		}
		if (x == y) {
			x = (s64)rt_stats_get(a, kind);
			y = (s64)rt_stats_get(b, kind);
		}
	}
	return ORDER_DESCENDS(order) ? x < y : x > y;
}

static long thread_step(u64 round UNUSED, const u64 *frame)
{
	struct sorter *sorter = sorter_of(*frame);
	ref next = ((struct entry *)heap_at(sorter->left))->next;

	*link_of(sorter, sorter->left) = next;
	sorter->left = next;
	return REPEAT_CONTINUE;
}

/* Moves .right one entry further, until a whole run lies between it and .left. */
static long skip_step(u64 round UNUSED, const u64 *frame)
{
	struct sorter *sorter = sorter_of(*frame);

	sorter->right = *link_of(sorter, sorter->right);
	return !sorter->right;
}

static long merge_step(u64 round UNUSED, const u64 *frame)
{
	struct sorter *sorter = sorter_of(*frame);
	ref taken;

	if (!sorter->left_count && (!sorter->right_count || !sorter->right)) {
		sorter->left = sorter->right;
		sorter->right_count = sorter->run_length;
		sorter->left_count = repeat(sorter->run_length, skip_step, *frame);
	}
	if (sorter->right && sorter->right_count &&
	    (!sorter->left_count || goes_after(sorter->left, sorter->right, sorter->order))) {
		taken = sorter->right;
		sorter->right = *link_of(sorter, taken);
		sorter->right_count--;
	} else {
		taken = sorter->left;
		sorter->left = *link_of(sorter, taken);
		sorter->left_count--;
	}
	*(ref *)heap_at(sorter->tail) = taken;
	sorter->tail = taken + sorter->link;
	return REPEAT_CONTINUE;
}

ROUTINE rt_sort_begin(ref frame, ref place, u64 link, u64 order)
{
	const struct table *table = heap_at(place);
	struct sorter *sorter = sorter_of(frame);

	sorter->link = link;
	sorter->order = order;
	sorter->head = sorter->left = table->first;
	sorter->run_length = 1;
	sorter->count = table->count;
	repeat(sorter->count, thread_step, frame);
	return 0;
}

/* Merges all runs in pairs. The handler itself repeats this, since calls may nest only so deep. */
ROUTINE rt_sort_pass(ref frame)
{
	struct sorter *sorter = sorter_of(frame);

	sorter->right = sorter->head;
	sorter->tail = frame + offsetof(struct frame, scratch) + offsetof(struct sorter, head);
	sorter->left_count = sorter->right_count = 0;
	repeat(sorter->count, merge_step, frame);
	*(ref *)heap_at(sorter->tail) = 0;
	sorter->run_length *= 2;
	return sorter->run_length >= sorter->count ? sorter->head : ~0ULL;
}
