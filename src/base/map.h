/*
 * Hash maps to pointers, keyed by numbers or by strings; one map uses one kind of key. A zeroed
 * struct map is empty and grows on the C heap. With .arena set, it grows there and needs no
 * freeing.
 */
#pragma once

#include "base/arena.h"

struct map_entry {
	u64 hash; /* 0 marks a free entry */
	union {
		u64 number;
		const char *name;
	};
	void *value;
};

struct map {
	struct arena *arena;
	struct map_entry *entries;
	size_t count, capacity;
};

/* The value under a key, or NULL. */
void *map_get(const struct map *map, const char *name);
void *map_get_number(const struct map *map, u64 number);

/*
 * Where the value under a key is kept, adding the key with NULL if it is new. The place is valid
 * until the map next changes. @name is not copied.
 */
void **map_put(struct map *map, const char *name);
void **map_put_number(struct map *map, u64 number);

/* For a map that is used as a set: adds a key, and returns whether it is new. */
bool map_add_number(struct map *map, u64 number);

/* Removes a key, returning its value or NULL. */
void *map_remove_number(struct map *map, u64 number);

void map_free(struct map *map);

/* @entry points at each struct map_entry in turn, in no particular order. */
#define map_for_each(entry, map)                                                                   \
	for (struct map_entry * (entry) = map_next(map, NULL); (entry);                            \
	     (entry) = map_next(map, entry))

struct map_entry *map_next(const struct map *map, struct map_entry *previous);

/* Extends @hash, which may start as 0, with more data. */
u64 hash_number(u64 hash, u64 number);
u64 hash_bytes(u64 hash, const void *bytes, size_t size);
u64 hash_string(u64 hash, const char *string);
