#include "base/vec.h"

#include "base/search.h"

void *vec_grow(struct arena *arena, void *items, size_t *capacity, size_t item_size)
{
	size_t used = *capacity * item_size;

	*capacity = *capacity ? 2 * *capacity : 4;
	if (!arena)
		return xrealloc(items, *capacity * item_size);

	void *moved = arena_alloc(arena, *capacity * item_size);

	return used ? memcpy(moved, items, used) : moved;
}

static int compare_keys(const void *a, const void *b, void *offset)
{
	return compare_u64_items((const u8 *)a + (size_t)offset, (const u8 *)b + (size_t)offset);
}

void sort_by_key(void *items, size_t count, size_t item_size, const u64 *first_key)
{
	qsort_r(items, count, item_size, compare_keys,
		(void *)((const u8 *)first_key - (u8 *)items));
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void names_sort(struct names *names)
{
	vec_sort(names, compare_names);
}
