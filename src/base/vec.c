#include "base/vec.h"

void *vec_grow(struct arena *arena, void *items, size_t *capacity, size_t item_size)
{
	size_t used = *capacity * item_size;

	*capacity = *capacity ? 2 * *capacity : 4;
	if (!arena)
		return xrealloc(items, *capacity * item_size);

	void *moved = arena_alloc(arena, *capacity * item_size);

	return used ? memcpy(moved, items, used) : moved;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void names_sort(struct names *names)
{
	vec_sort(names, compare_names);
}
