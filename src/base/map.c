#include "base/map.h"

#define IN_USE (1ULL << 63)

u64 hash_number(u64 hash, u64 number)
{
	unsigned __int128 product =
		(unsigned __int128)(hash ^ 0x2545f4914f6cdd1d ^ number) * 0x9e3779b97f4a7c15;

	return ((u64)(product >> 64) ^ (u64)product) + (hash << 23 | hash >> 41);
}

u64 hash_bytes(u64 hash, const void *bytes, size_t size)
{
	const char *next = bytes;
	u64 word;

	hash = hash_number(hash, size);
	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = hash_number(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (u8)*next++;
	return hash_number(hash, word);
}

u64 hash_string(u64 hash, const char *string)
{
	return hash_bytes(hash, string, strlen(string));
}

static struct map_entry name_key(const char *name)
{
	return (struct map_entry){ .hash = hash_string(0, name) | IN_USE, .name = name };
}

static struct map_entry number_key(u64 number)
{
	return (struct map_entry){ .hash = hash_number(0, number) | IN_USE, .number = number };
}

/* The entry that holds @key, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, struct map_entry key, bool by_name)
{
	for (size_t i = key.hash;; i++) {
		struct map_entry *entry = &map->entries[i & (map->capacity - 1)];

		if (!entry->hash)
			return entry;
		if (entry->hash == key.hash &&
		    (entry->number == key.number || (by_name && streq(entry->name, key.name))))
			return entry;
	}
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? 2 * old.capacity : 8;
	map->entries = map->arena ? arena_array(map->arena, struct map_entry, map->capacity) :
				    xcalloc(map->capacity, sizeof(struct map_entry));
	map_for_each(entry, &old)
		*probe(map, *entry, false) = *entry;
	map_free(&old);
}

static void **put(struct map *map, struct map_entry key, bool by_name)
{
	if (4 * map->count >= 3 * map->capacity)
		grow(map);

	struct map_entry *entry = probe(map, key, by_name);

	if (!entry->hash) {
		*entry = key;
		map->count++;
	}
	return &entry->value;
}

void *map_get(const struct map *map, const char *name)
{
	return map->count ? probe(map, name_key(name), true)->value : NULL;
}

void *map_get_number(const struct map *map, u64 number)
{
	return map->count ? probe(map, number_key(number), false)->value : NULL;
}

void **map_put(struct map *map, const char *name)
{
	return put(map, name_key(name), true);
}

void **map_put_number(struct map *map, u64 number)
{
	return put(map, number_key(number), false);
}

bool map_add_number(struct map *map, u64 number)
{
	void **value = map_put_number(map, number);
	bool is_new = !*value;

	*value = map;
	return is_new;
}

void *map_remove_number(struct map *map, u64 number)
{
	struct map_entry *found = map->count ? probe(map, number_key(number), false) : NULL;

	if (!found || !found->hash)
		return NULL;

	size_t mask = map->capacity - 1, hole = found - map->entries;
	void *value = found->value;

	/* Later entries of the run move back, so that no probe stops early at the hole. */
	for (size_t i = (hole + 1) & mask; map->entries[i].hash; i = (i + 1) & mask) {
		if (((i - map->entries[i].hash) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole] = (struct map_entry){};
	map->count--;
	return value;
}

void map_free(struct map *map)
{
	if (!map->arena)
		free(map->entries);
	*map = (struct map){ .arena = map->arena };
}

struct map_entry *map_next(const struct map *map, struct map_entry *previous)
{
	for (size_t i = previous ? previous - map->entries + 1 : 0; i < map->capacity; i++)
		if (map->entries[i].hash)
			return &map->entries[i];
	return NULL;
}
