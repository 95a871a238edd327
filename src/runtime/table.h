/* What the routines of both kinds of table share (abi/table.h). */
#pragma once

#include "abi/table.h"
#include "runtime/platform.h"

INLINE struct entry *entry_at(ref entry)
{
	return heap_at(entry);
}

INLINE u32 *bucket_of(const struct table *table, u64 hash)
{
	u64 index = hash & table->bucket_mask;

	/* Reached through its word, so that the verifier sees that atomics on it are aligned. */
	return (u32 *)heap_at(table->buckets + index / 2 * sizeof(u64)) + index % 2;
}

/* Gives an unused entry the frame's keys and an empty value. */
INLINE void begin_entry(ref frame, ref place, ref added, u64 hash)
{
	const struct table *table = heap_at(place);
	struct entry *entry = entry_at(added);

	rt_table_set_keys(frame, place, added);
	entry->value[0] = 0;
	if (table->value_size > sizeof(u64))
		clear_bytes(entry->value, table->value_size);
	entry->hash = hash;
}

/* Makes an entry the newest of an ordinary table. */
INLINE void link_entry(struct table *table, ref added)
{
	struct entry *entry = entry_at(added);
	u32 *bucket = bucket_of(table, entry->hash);

	entry->chain = *bucket;
	*bucket = added;
	entry->previous = table->last;
	entry->next = 0;
	if (table->last)
		entry_at(table->last)->next = added;
	else
		table->first = added;
	table->last = added;
	table->count++;
}

/* Makes the keys of @entry, which is laid out as those of @table, the frame's. */
INLINE void load_keys(ref frame, const struct table *table, ref entry)
{
	u64 *keys = ((struct frame *)heap_at(frame))->keys;

	for (u32 i = 0; i < table->key_count; i++) {
		ref key = entry + table->key_offsets[i];

		keys[i] = table->string_keys >> i & 1 ? key : *(u64 *)heap_at(key);
	}
}
