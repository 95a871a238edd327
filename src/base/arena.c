#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

enum {
	CHUNK_SIZE = 32 * 1024
};

struct arena_chunk {
	struct arena_chunk *next;
	max_align_t bytes[];
};

static char *add_chunk(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = xmalloc(sizeof(*chunk) + size);

	chunk->next = arena->chunks;
	arena->chunks = chunk;
	return (char *)chunk->bytes;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = ROUND_UP(size ?: 1, _Alignof(max_align_t));
	if (size > CHUNK_SIZE / 4)
		return memset(add_chunk(arena, size), 0, size);
	if (!arena->next || size > (size_t)(arena->end - arena->next)) {
		arena->next = add_chunk(arena, CHUNK_SIZE);
		arena->end = arena->next + CHUNK_SIZE;
	}
	arena->next += size;
	return memset(arena->next - size, 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *string)
{
	return arena_copy(arena, string, strlen(string) + 1);
}

char *arena_strndup(struct arena *arena, const char *bytes, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);

	return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	size_t size = vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);

	char *string = arena_alloc(arena, size);

	va_start(arguments, format);
	vsnprintf(string, size, format, arguments);
	va_end(arguments);
	return string;
}

void arena_free(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){};
}
