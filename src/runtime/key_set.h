/*
 * Key sets (abi/table.h). Handlers and spile change one at the same time, with no lock. Only a key
 * that is new to a table comes here, so adding to an element that exists costs nothing more.
 */
#pragma once

#include "abi/table.h"
#include "runtime/platform.h"

/*
 * An attempt fails only when another is under way. This handler may have interrupted that one, so
 * the retries are limited.
 */
enum {
	KEY_SET_ATTEMPTS = 1024
};

/* The halves of key_set.taken. */
#define KEY_COUNTED 1ULL
#define KEY_PENDING (1ULL << 32)

struct key_claim {
	ref set;
	u64 slot; /* the value that the key's slot must get */
	u64 is_forced, is_granted;
};

INLINE ref key_set_bucket(ref place, u64 hash)
{
	const struct key_set *set = heap_at(place);

	return place + sizeof(*set) +
	       ((hash >> 32) * set->bucket_count >> 32) * KEY_SET_WIDTH * sizeof(u64);
}

/* The first slot of @bucket that has the hash in @wanted; or 0. */
INLINE ref key_set_search(ref bucket, u64 wanted)
{
	for (u64 i = 0; i < KEY_SET_WIDTH; i++, bucket += sizeof(u64)) {
		OPAQUE(bucket);
		if ((READ_ONCE(*(u64 *)heap_at(bucket)) ^ wanted) <= KEY_HOLDERS)
			return bucket;
	}
	return 0;
}

static long key_claim_step(u64 round UNUSED, const u64 *frame)
{
	struct key_claim *claim = (struct key_claim *)((struct frame *)heap_at(*frame))->scratch;
	struct key_set *set = heap_at(claim->set);
	u64 taken = READ_ONCE(set->taken), wanted = claim->slot;
	ref bucket = key_set_bucket(claim->set, wanted), found = key_set_search(bucket, wanted);

	if (found) {
		u64 *slot = heap_at(found), old = READ_ONCE(*slot);

		return claim->is_granted =
			       (old ^ wanted) <= KEY_HOLDERS &&
			       __sync_val_compare_and_swap(slot, old, old | wanted) == old;
	}

	u64 room = claim->is_forced | READ_ONCE(set->overcommits) ? UINT32_MAX : set->capacity;

	/* The key that is taking the last of the room may be this one. */
	if ((u32)taken >= room)
		return taken < KEY_PENDING;

	/* Fewer than one bucket in 10^8 fills up. Its key is counted when it is merged. */
	found = key_set_search(bucket, 0);
	if (!found)
		return claim->is_granted = true;
	taken = __sync_fetch_and_add(&set->taken, KEY_COUNTED + KEY_PENDING);
	claim->is_granted =
		(u32)taken < room && !__sync_val_compare_and_swap((u64 *)heap_at(found), 0, wanted);
	__sync_fetch_and_add(&set->taken, claim->is_granted - KEY_COUNTED - KEY_PENDING);
	return READ_ONCE(claim->is_granted) != 0;
}

/* Notes that @table is to have the key with @hash. False if that would overflow the array. */
INLINE bool key_set_add(ref frame, const struct table *table, u64 hash, bool is_forced)
{
	struct key_claim *claim = (struct key_claim *)((struct frame *)heap_at(frame))->scratch;

	if (!table->key_set)
		return true;
	claim->set = table->key_set;
	claim->slot = (hash & ~(u64)KEY_HOLDERS) | table->holder;
	claim->is_forced = is_forced;
	claim->is_granted = false;
	repeat(KEY_SET_ATTEMPTS, key_claim_step, frame);
	return READ_ONCE(claim->is_granted);
}

#ifdef __bpf__

/* Where there is a key set, only spile itself adds to the array proper or removes anything. */
INLINE bool key_set_add_to_array(ref frame UNUSED, const struct table *table UNUSED,
				 u64 hash UNUSED)
{
	return true;
}

INLINE void key_set_remove(const struct table *table UNUSED, u64 hash UNUSED)
{
}

#else

INLINE bool key_set_add_to_array(ref frame, const struct table *table, u64 hash)
{
	return key_set_add(frame, table, hash, false);
}

/* Notes that @table no longer has the key. Handlers that raced may have given it two slots. */
INLINE void key_set_remove(const struct table *table, u64 hash)
{
	if (!table->key_set)
		return;

	struct key_set *set = heap_at(table->key_set);
	u64 *slots = heap_at(key_set_bucket(table->key_set, hash));

	for (u64 *slot = slots; slot < slots + KEY_SET_WIDTH; slot++) {
		u64 old;

		while (((old = READ_ONCE(*slot)) ^ hash) <= KEY_HOLDERS && old & table->holder) {
			u64 rest = (old & KEY_HOLDERS) == table->holder ? 0 : old ^ table->holder;

			if (__sync_bool_compare_and_swap(slot, old, rest) && !rest)
				__sync_fetch_and_sub(&set->taken, KEY_COUNTED);
		}
	}
}

#endif
