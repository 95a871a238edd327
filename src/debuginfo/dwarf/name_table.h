/*
 * The index as it is stored: a hash table from names to entries, in one block with no pointers, so
 * that the cache can keep it as it is.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct name_entry {
	u32 unit : 27, kind : 4, is_nested : 1;
	u32 die;
};

enum {
	NAME_TABLE_UNIT_LIMIT = 1 << 27
};

struct name_row {
	u32 text, first_entry;
};

struct name_table {
	u32 unit_count, name_count, bucket_count;
	const u64 *units;	     /* the builder's own numbers */
	const struct name_row *rows; /* one more than there are names */
	const struct name_entry *entries;
	const u32 *buckets; /* one more than a name's index, or 0 */
	const char *text;
};

/* Points @table into @block, which is aligned as by malloc(). It checks every offset. */
bool name_table_open(struct name_table *table, const void *block, size_t size);

/* The index of @name, or -1. */
s64 name_table_find(const struct name_table *table, const char *name);

/* A name while the table is being built. The last two fields are for the caller. */
struct draft_name {
	const char *text;
	u32 index, entry_count;
	u32 kinds_seen;
	u64 last_seen;
};

struct draft_entry {
	u32 name;
	struct name_entry entry;
};

/* Starts zeroed. */
struct name_table_draft {
	struct arena arena;
	struct map by_text;
	VEC(struct draft_name *) names;
	VEC(struct draft_entry) entries;
	VEC(u64) units;
};

/* @text must outlive the draft. */
struct draft_name *name_table_intern(struct name_table_draft *draft, const char *text);
void name_table_add(struct name_table_draft *draft, struct draft_name *name,
		    struct name_entry entry);

/* Frees the draft, and gives the block for the caller to free. Entries keep their order. */
void *name_table_finish(struct name_table_draft *draft, size_t *size);
