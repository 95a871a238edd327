/* How arrays and aggregates lie in the heap. */
#pragma once

#include "abi/heap.h"

/* A chained hash table of fixed size, whose entries are also listed in the order of insertion. */
struct table {
	ref first, last;
	u32 buckets, bucket_mask; /* the ref of an array of u32 refs */
	u32 entries, entry_size;
	u32 capacity;	/* the most keys */
	u32 entry_room; /* a delta table has spare entries, for handlers that race to add a key */
	u32 value_size;
	u32 wraps; /* when full, the oldest key makes room */
	u32 key_count;
	u32 string_keys; /* a bit for each key that is a string */
	u32 key_offsets[KEY_LIMIT];
	u32 count;   /* of keys */
	u32 used;    /* entries ever handed out */
	u32 free;    /* a chain of removed entries */
	u32 key_set; /* or 0 */
	u32 holder;  /* this table's bit in the set's slots */

	/* Only for a thread table. */
	u64 spare; /* a chain of removed entries; in the upper half, how often that has changed */
	u64 insertions;
};

/*
 * A thread table is the form that an array of CLASS_THREAD has while events run. It has no chains
 * and no list, which threads would have to take turns to change. A bucket is a row of slots, each
 * the ref of an entry or 0, and .bucket_mask picks the first of a row. An entry's .next is its
 * number in the order of insertion. In a full array, one bucket in 10^10 has too few slots.
 */
enum {
	THREAD_BUCKET_WIDTH = 16,
	THREAD_SLOTS_PER_KEY = 8,
};

/*
 * The hashes of the keys that an array and its delta tables have together. It tells a handler, as
 * it writes a delta table, whether the array will have room.
 *
 * Buckets of KEY_SET_WIDTH slots follow it. A slot is 0, or a hash whose lowest bits say which of
 * the three tables have the key.
 */
struct key_set {
	u64 taken; /* how many keys there are; in the upper half, how many are still being added */
	u64 capacity, bucket_count;

	/*
	 * An array can be overcommitted if a timer deletes from it and nothing catches its
	 * overflow. While a timer runs, handlers may then add keys past the capacity, since the
	 * timer may be about to make room.
	 */
	u64 can_overcommit, overcommits;
	u64 unused[3]; /* so that buckets start at a cache line */
};

enum {
	KEY_SET_WIDTH = 32,
	KEY_SET_LOAD = 8, /* keys to a bucket, when the array is full */
	KEY_HOLDERS = 7,
};

/* After the value come the keys, and then one link for each foreach that sorts the table. */
struct entry {
	u64 hash;
	u32 chain, previous;
	ref next;
	u64 value[];
};

/* All zeros when empty. tapset/histogram.stp knows where the buckets are. */
struct stats {
	u64 count, sum;
	u64 least, greatest; /* as STATS_LEAST() and STATS_GREATEST() give them */
	u64 sum_excess;	     /* the whole sum is (s64)sum + (s64)sum_excess * 2^64 */
	u64 squares[3];	     /* their sum, lowest word first */
	u64 buckets[];
};

/* What adding @value to the signed word @old adds to its excess: -1, 0 or 1. */
static inline __attribute__((always_inline)) u64 excess_of_sum(u64 old, u64 value)
{
	u64 sum = old + value;

	return (u64)((s64)((old ^ sum) & (value ^ sum)) >> 63) & (u64)((s64)value >> 63 | 1);
}

/* Each makes the value to keep the higher unsigned number, and is its own inverse. */
#define STATS_GREATEST(value) ((u64)(value) ^ 1ULL << 63)
#define STATS_LEAST(value) (~STATS_GREATEST(value))

enum histogram {
	HISTOGRAM_NONE,
	HISTOGRAM_LOG,
	HISTOGRAM_LINEAR
};

/* A logarithmic histogram has zero in the middle, and a bucket for each power of two each way. */
enum {
	LOG_BUCKETS = 128,
	LOG_ZERO = 64
};

/* What an aggregate keeps beyond its count, because the script asks for it. */
struct stats_shape {
	u64 extremes, squares;
	u64 histogram, bucket_count;
	s64 low, step;	 /* of a linear histogram, whose first and last buckets take the rest */
	u64 percentiles; /* how many counters for them follow the histogram's: 0 or RANK_COUNTERS */
	u64 sum;
};

_Static_assert(offsetof(struct stats_shape, histogram) == 16,
	       "tapset/histogram.stp knows where it is");

/*
 * For percentiles, values of each sign are counted by their length in bits and their next five, so
 * the middle of a counter's range is within 1/64 of all in it.
 */
enum {
	RANK_BITS = 5,
	RANK_ZERO = (64 - RANK_BITS) << RANK_BITS,
	RANK_COUNTERS = 2 * RANK_ZERO,
};

static inline u64 stats_counters(const struct stats_shape *shape)
{
	return shape->bucket_count + shape->percentiles;
}

enum extractor {
	EXTRACT_COUNT,
	EXTRACT_SUM,
	EXTRACT_MIN,
	EXTRACT_MAX,
	EXTRACT_AVG,
	EXTRACT_VARIANCE,
	EXTRACT_PERCENTILE,

	/* The sum in decimal: its last 18 digits with no sign, and those before them. */
	EXTRACT_SUM_LOWER,
	EXTRACT_SUM_UPPER,
	EXTRACTOR_COUNT
};

/*
 * A sum or a variance may not fit in a number. Added to an extractor, this asks how many times 2^64
 * the true value lies above the signed number that the extractor gives.
 */
enum {
	EXTRACT_EXCESS = 0x80
};

/* What entries are sorted by: the thing at an offset in each. Lower kinds are extractors. */
enum {
	ORDER_NUMBER = EXTRACTOR_COUNT,
	ORDER_STRING
};

#define ORDER(offset, kind, descending) ((u64)(offset) << 16 | (kind) << 8 | (descending))
#define ORDER_OFFSET(order) ((order) >> 16)
#define ORDER_KIND(order) ((order) >> 8 & 0xff)
#define ORDER_DESCENDS(order) ((order)&1)

enum claim_flag {
	CLAIM_FOR_EVENT = 1, /* it fails unless the session is running */
	CLAIM_WAITS = 2, /* the scheduler can run the frames' holders while this handler waits */
};

enum lock_flag {
	LOCK_PREEMPTIBLE = 1, /* the scheduler can run the holder while this handler waits */
	LOCK_RETRIED = 2,     /* spile runs the handler again on failure, so nothing is lost */
};
