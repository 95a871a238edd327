/*
 * Arrays (abi/table.h). A caller holds the table's lock or is its only user, except in
 * rt_table_put_delta(), which any number of handlers run at once.
 */
#include "runtime/table.h"

#include "runtime/key_set.h"

/* The hash is seeded, and a bucket has at most two keys on average: one chain in 10^18 is longer.
 */
enum {
	LONGEST_CHAIN = 24
};

ROUTINE rt_number_hash(u64 key, u64 hash)
{
	return mix(hash ^ SETTING(seed), key);
}

ROUTINE rt_table_hash(ref frame, ref place)
{
	const struct table *table = heap_at(place);
	const u64 *keys = ((struct frame *)heap_at(frame))->keys;
	u64 hash = 0;

	for (u64 i = 0; i < KEY_LIMIT && i < READ_ONCE(table->key_count); i++)
		hash = READ_ONCE(table->string_keys) >> i & 1 ? rt_string_hash(keys[i], hash) :
								rt_number_hash(keys[i], hash);
	return hash;
}

ROUTINE rt_table_first(ref place, u64 hash)
{
	return READ_ONCE(*bucket_of(heap_at(place), hash));
}

ROUTINE rt_table_matches(ref frame, ref place, ref entry, u64 mask)
{
	const struct table *table = heap_at(place);
	const u64 *keys = ((struct frame *)heap_at(frame))->keys;

	for (u64 i = 0; i < KEY_LIMIT && i < READ_ONCE(table->key_count); i++) {
		ref key = entry + table->key_offsets[i];

		if (!(mask >> i & 1))
			continue;
		if (READ_ONCE(table->string_keys) >> i & 1 ? rt_string_compare(key, keys[i]) != 0 :
							     *(u64 *)heap_at(key) != keys[i])
			return false;
	}
	return true;
}

ROUTINE rt_table_set_keys(ref frame, ref place, ref entry)
{
	const struct table *table = heap_at(place);
	const u64 *keys = ((struct frame *)heap_at(frame))->keys;

	for (u64 i = 0; i < KEY_LIMIT && i < READ_ONCE(table->key_count); i++) {
		ref key = entry + table->key_offsets[i];

		if (READ_ONCE(table->string_keys) >> i & 1)
			rt_string_copy(key, keys[i]);
		else
			*(u64 *)heap_at(key) = keys[i];
	}
	return 0;
}

ROUTINE rt_table_find(ref frame, ref place, u64 hash)
{
	ref entry = READ_ONCE(*bucket_of(heap_at(place), hash));

	for (int i = 0; entry && i < LONGEST_CHAIN; i++) {
		if (entry_at(entry)->hash == hash && rt_table_matches(frame, place, entry, ~0ULL))
			return entry;
		entry = entry_at(entry)->chain;
	}
	return 0;
}

ROUTINE rt_table_remove(ref place, ref removed)
{
	struct table *table = heap_at(place);
	struct entry *entry = entry_at(removed);

	if (!removed)
		return 0;

	u32 *link = bucket_of(table, entry->hash);

	for (int i = 0; *link != removed && i < LONGEST_CHAIN; i++)
		link = &entry_at(*link)->chain;
	if (*link == removed)
		*link = entry->chain;
	if (entry->previous)
		entry_at(entry->previous)->next = entry->next;
	else
		table->first = entry->next;
	if (entry->next)
		entry_at(entry->next)->previous = entry->previous;
	else
		table->last = entry->previous;

	/* Its .next is left alone, for a loop that is deleting a slice. */
	entry->chain = table->free;
	table->free = removed;
	table->count--;
	key_set_remove(table, entry->hash);
	return 0;
}

ROUTINE rt_table_put(ref frame, ref place, u64 hash)
{
	struct table *table = heap_at(place);
	ref added = rt_table_find(frame, place, hash);

	if (added)
		return added;
	if (table->count == table->capacity) {
		if (!table->wraps)
			return 0;
		rt_table_remove(place, table->first);
	}
	if (!key_set_add_to_array(frame, table, hash))
		return 0;
	added = table->free;
	if (added)
		table->free = entry_at(added)->chain;
	else
		added = table->entries + (u64)table->used++ * table->entry_size;
	begin_entry(frame, place, added, hash);
	link_entry(table, added);
	return added;
}

/*
 * Nothing is removed from a delta table, its unused entries are zero, and spile merges every entry
 * that was handed out. So a handler that loses a race for the bucket keeps its entry unlinked.
 */
ROUTINE rt_table_put_delta(ref frame, ref place, u64 hash)
{
	struct table *table = heap_at(place);
	u32 *bucket = bucket_of(table, hash);
	u32 head = READ_ONCE(*bucket);
	ref added = rt_table_find(frame, place, hash);

	if (added)
		return added;

	/* The key that filled it may be this one, added a moment ago. */
	if (READ_ONCE(table->count) >= table->capacity)
		return rt_table_find(frame, place, hash);
	if (!key_set_add(frame, table, hash, false))
		return 0;

	u64 index = __sync_fetch_and_add(&table->used, 1);

	if (index >= table->entry_room)
		return 0;
	added = table->entries + index * table->entry_size;
	rt_table_set_keys(frame, place, added);
	entry_at(added)->hash = hash;
	entry_at(added)->chain = head;
	if (__sync_val_compare_and_swap(bucket, head, (u32)added) == head)
		__sync_fetch_and_add(&table->count, 1);
	return added;
}

static long clear_step(u64 index, const u64 *place)
{
	const struct table *table = heap_at(*place);
	u64 hash = entry_at(table->entries + (u64)(u32)index * table->entry_size)->hash;

	*bucket_of(table, hash) = 0;
	key_set_remove(table, hash);
	return REPEAT_CONTINUE;
}

ROUTINE rt_table_clear(ref place)
{
	struct table *table = heap_at(place);

	repeat(table->used, clear_step, place);
	table->first = table->last = 0;
	table->count = table->used = table->free = 0;
	return 0;
}
