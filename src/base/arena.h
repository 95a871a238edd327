/* Arenas: many allocations that end together. A zeroed struct arena is an empty one. */
#pragma once

#include "base/base.h"

struct arena {
	struct arena_chunk *chunks;
	char *next, *end;
};

/* Zeroed memory, aligned for any type, that lasts until arena_free(). */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));

#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_strdup(struct arena *arena, const char *string);

/* A terminated copy of exactly @length bytes. */
char *arena_strndup(struct arena *arena, const char *bytes, size_t length);
PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);

/* Frees everything, leaving the arena empty and usable. */
void arena_free(struct arena *arena);
