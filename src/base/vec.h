/*
 * Growable arrays of any type. A zeroed VEC is empty. It grows either on the C heap (vec_push, then
 * vec_free) or in an arena (vec_push_in, never freed), and growing moves its items.
 */
#pragma once

#include "base/arena.h"

#define VEC(type) struct VEC_OF(type)

/* The body of a vector type that has a tag: `struct names VEC_OF(const char *);` */
#define VEC_OF(type)                                                                               \
	{                                                                                          \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

#define vec_push(vec, ...) vec_push_in(NULL, vec, __VA_ARGS__)

#define vec_push_in(arena, vec, ...)                                                               \
	({                                                                                         \
		typeof(*(vec)->items) vec_item_ = (__VA_ARGS__);                                   \
		typeof(vec) vec_ = (vec);                                                          \
		if (vec_->count == vec_->capacity)                                                 \
			vec_->items = vec_grow(arena, vec_->items, &vec_->capacity,                \
					       sizeof(typeof(vec_item_)));                         \
		vec_->items[vec_->count++] = vec_item_;                                            \
		(void)0;                                                                           \
	})

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* @item points at each item in turn. The body must not grow the vector. */
#define vec_for_each(item, vec)                                                                    \
	for (typeof (&*(vec)->items)(item) = (vec)->items;                                         \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* Removes each @item for which @is_kept is false. The rest stay in order. */
#define vec_retain(item, vec, is_kept)                                                             \
	({                                                                                         \
		size_t vec_kept_ = 0;                                                              \
		vec_for_each(item, vec)                                                            \
			if (is_kept)                                                               \
				(vec)->items[vec_kept_++] = *(item);                               \
		(vec)->count = vec_kept_;                                                          \
	})

#define vec_sort(vec, compare)                                                                     \
	((vec)->count > 1 ?                                                                        \
		 qsort((vec)->items, (vec)->count, sizeof(typeof(*(vec)->items)), compare) :       \
		 (void)0)

/* Sorts structs by a @member that is a u64. */
#define vec_sort_by(vec, member)                                                                   \
	((vec)->count > 1 ? sort_by_key((vec)->items, (vec)->count, sizeof(*(vec)->items),         \
					&(vec)->items->member) :                                   \
			    (void)0)

void sort_by_key(void *items, size_t count, size_t item_size, const u64 *first_key);

/* A local vector that is freed when it leaves scope. This relies on .items coming first. */
#define AUTO_VEC AUTO_FREE

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* Doubles *@capacity and returns the moved items. @arena is NULL for the C heap. */
void *vec_grow(struct arena *arena, void *items, size_t *capacity, size_t item_size)
	__attribute__((returns_nonnull));

struct names VEC_OF(const char *);

/* Sorts in byte order. */
void names_sort(struct names *names);
