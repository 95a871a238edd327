/*
 * The translated code of one address space.
 *
 * A *block* is a copy of the program's code from some address up to the first branch that is always
 * taken. It can be entered at any instruction. Each direct branch out of it is an *exit*, which at
 * first leads to a stub that asks the recorder. A *link* is the code that logs its own number and
 * goes on into a block. An exit has its own link. All indirect branches to one address share one,
 * a *landing*, since the log already tells which block, and so which branch, the thread came from.
 */
#pragma once

#include "base/map.h"
#include "path/tracer/options.h"
#include "path/translate/code.h"

enum {
	BLOCK_SPAN = 256,	/* each instruction of a block starts within this many bytes */
	BLOCK_ROOM = 24 * 1024, /* is enough for any block and its stubs */
};

struct block {
	u64 start, end;
	struct path_edge last; /* the branch that ends it, without its target */
	u32 number, offset;
	u32 first_exit, exit_count;
	u32 incoming;	    /* the first of the links that lead here */
	struct block *next; /* that starts in the same BLOCK_SPAN bytes */

	u32 entrance_count;
	struct block_entrance {
		u16 original, code; /* from .start and from .offset */
	} entrances[];
};

struct cache_exit {
	struct path_edge edge; /* without the target's region */
	u32 jump;
	u32 link; /* or 0 */
};

struct cache_link {
	struct block *block;
	u64 address;
	u32 offset;
	u32 next_incoming;
	bool is_landing;
	u32 exit;

	/* Landings whose addresses share a slot of the table jump from one to the next. */
	u32 jump, next_landing;
};

/* What reading a log needs of each link, kept apart so that it stays in the processor's cache. */
struct link_summary {
	u32 edge; /* 0 for a landing, and until it is first passed */
	u32 block;
};

struct cache {
	struct traced_space *space;
	struct cache_code code;
	bool time_calls;

	/* Blocks and links are numbered from 1. */
	struct arena arena;
	VEC(struct block *) blocks;
	VEC(struct cache_exit) exits;
	VEC(struct cache_link) links;
	VEC(struct link_summary) summaries;

	struct map spans, landings;
	struct ranges mappings; /* that blocks came from */
	VEC(struct rseq_section) sections;
	bool has_had_sections;

	struct log_memo *memos; /* log.c's */

	VEC(struct cache_thread *) threads; /* that have a slot in it */
	u32 bell;			    /* as last seen */
};

/* Even after a failure, it must be destroyed. */
bool cache_create(struct cache *cache, struct task *task, u32 size,
		  const struct record_options *options, struct error *error);
void cache_destroy(struct cache *cache, struct ranges *leftovers);

bool cache_is_full(const struct cache *cache);

struct cache_entrance {
	struct block *block; /* NULL if there is none */
	u32 offset;
};

/*
 * Each of these translates what it needs, and some of what may follow. They fail, with no block or
 * with 0, if the cache is full or the instruction at the target must be stepped. @tid is any thread
 * of the space.
 */
struct cache_entrance cache_enter(struct cache *cache, int tid, u64 address);
u32 cache_link_exit(struct cache *cache, int tid, u32 exit); /* returns the link's offset */
bool cache_link_landing(struct cache *cache, int tid, u64 address);

/* For the back end. The block has @count instructions, of which @last is the last. */
struct block *cache_begin_block(struct cache *cache, int tid, u64 start, const u8 *bytes,
				const struct instruction *last, size_t count);

/* Each emits a stub, and returns the exit's number. The back end then sets the exit's .jump. */
u32 cache_add_exit(struct cache *cache, struct block *block, enum path_kind kind, u64 from, u64 to);
u32 cache_add_branch_exit(struct cache *cache, struct block *block,
			  const struct instruction *branch);

/* Unlinks the translations of these addresses, so that no thread enters them again. */
void cache_invalidate(struct cache *cache, struct range range);

/* The same, when something else may be mapped there. */
void cache_forget(struct cache *cache, struct range range);

/* The mark that applies at @address in the process, if that is generated code. */
bool cache_find_mark(const struct cache *cache, u64 address, struct code_mark *mark);

void cache_add_section(struct cache *cache, const struct rseq_section *section);
const struct rseq_section *cache_find_section(const struct cache *cache, u64 address);

/* Where a thread that is at @address should go on if the recorder has died. */
u64 cache_native_address(const struct cache *cache, u64 address);
