/*
 * The translated code of one address space.
 *
 * A *block* is a copy of the program's code from some address up to the first branch that is always
 * taken. It can be entered at any instruction. Each direct branch out of it is an *exit*, which at
 * first leads to a stub that asks the recorder. A *link* is the code that logs its own number and
 * goes on into a block. An exit has its own link. All indirect branches to one address share one,
 * a *landing*, since the log already tells which block, and so which branch, the thread came from.
 *
 * A block may have a *parent*, from which it is reached with nothing logged. Such blocks form a
 * tree that is entered at its root, so the exit by which a thread leaves tells all that it did
 * there. The hot paths of trace.h are made in this way.
 */
#pragma once

#include "base/map.h"
#include "path/tracer/options.h"
#include "path/translate/code.h"

enum {
	BLOCK_SPAN = 256, /* each instruction of a block starts within this many bytes */
	BLOCK_INSTRUCTIONS = 48,
	BLOCK_ROOM = 28 * 1024, /* is enough for any block, its stubs and a pool of literals */
	TREE_DEPTH = 64,	/* the most blocks on the way from a root */
};

struct block {
	u64 start, end;
	struct path_edge last; /* the branch that ends it, without its target */
	u32 number, offset, code_end;
	u32 first_exit, exit_count;
	u32 incoming;	    /* the first of the links that lead here */
	struct block *next; /* that starts in the same BLOCK_SPAN bytes */

	struct block *root, *parent; /* a root is its own, and has no parent */
	struct path_edge arrival;    /* from the parent */
	u32 arrival_number;	     /* in the recording, once log.c has needed it */
	struct block *ending; /* of a root: the one block of its tree that may go to a landing */
	u16 depth, tree_size; /* only a root has the second */
	bool is_trace;
	bool is_dropped; /* of a root: the program's code has changed */

	u32 entrance_count;
	struct block_entrance {
		u16 original, code; /* from .start and from .offset */
	} entrances[];
};

struct cache_exit {
	struct path_edge edge; /* without the target's region */
	struct block *block;
	u32 jump;
	u32 link;	   /* or 0 */
	u32 child;	   /* the offset of the block that it leads to with no link; or 0 */
	bool is_miss;	   /* it goes back to an indirect branch that a trace guessed wrong */
	bool is_exclusive; /* no store may come before the program's next exclusive one */
};

struct cache_link {
	struct block *block;
	u64 address;
	u32 offset;
	u32 next_incoming;
	bool is_landing;
	u32 exit;

	/* Landings whose keys share a slot of the table jump from one to the next. */
	u64 key;
	u32 jump, next_landing;

	u32 heat; /* about how often it has been passed; see trace.c */
};

/* What reading a log needs of each link, kept apart so that it stays in the processor's cache. */
struct link_summary {
	u32 block;
	u32 count; /* of its edges, plus one; 0 for a landing, and until it is first passed */
	u32 edges; /* the one itself, or where in .sequences they begin */
};

/* What a back end is to translate, and how the block ends. */
struct block_plan {
	u64 address;
	struct block *parent;
	struct path_edge arrival;
	bool is_trace;	   /* so it must stop before a system call or a branch that is timed */
	bool is_exclusive; /* it begins between an exclusive load and its store */

	/* A branch that is likely to be taken, with which the block is to end. Its kind may be 0.
	 */
	struct path_edge followed;

	/*
	 * The back end sets this, unless the block's code ends with a jump. It is the edge that a
	 * thread has taken when it runs off the end, into whatever is emitted next.
	 */
	struct path_edge sequel;
	bool ends_exclusive;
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

	VEC(u32) sequences; /* of the edges that links stand for */

	struct map spans;
	u32 *first_landings;	/* the link at each slot of the table */
	struct map traces;	/* their roots, by address */
	struct ranges mappings; /* that blocks came from */
	VEC(struct rseq_section) sections;
	bool has_had_sections;

	struct log_memo *memos; /* log.c's, as the next is */
	struct map landed;
	u32 sample_period, unsampled_words; /* trace.c's */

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
u32 cache_link_exit(struct cache *cache, int tid, u32 number); /* returns where to go on */
bool cache_link_landing(struct cache *cache, int tid, u64 key);

/* Whether the clock is to be read before this branch. */
bool cache_times_branch(const struct cache *cache, const struct instruction *branch);

/* For trace.c. The first may leave a .sequel, which the next block or the second must take up. */
struct block *cache_translate(struct cache *cache, int tid, struct block_plan *plan);
void cache_end_block(struct cache *cache, struct block *block, const struct block_plan *plan);

/* Links the exits of the blocks from number @first on to the code that there is for them. */
void cache_link_blocks(struct cache *cache, size_t first);

/* Whether threads can still come to link @number. */
bool cache_link_is_live(const struct cache *cache, u32 number);

/* The first has an exit lead to @block. The second has all links to its address lead to @root. */
void cache_attach(struct cache *cache, u32 number, struct block *block);
void cache_relink(struct cache *cache, struct block *root);

/* Fills in the edges from the root to @block, and returns how many. */
size_t cache_path_to(const struct block *block, struct path_edge edges[static TREE_DEPTH]);

/* The block and the edge by which a thread came to a link from the tree of block @root; or NULL. */
struct block *cache_link_origin(const struct cache *cache, u32 root, u32 number,
				struct path_edge *edge);

/* The block whose own code is at @offset, or NULL. */
const struct block *cache_block_at(const struct cache *cache, u32 offset);

/* For the back end: whether an instruction may be in the block, is followed, and is its last. */
bool cache_plan_admits(const struct cache *cache, const struct block_plan *plan,
		       const struct instruction *instruction);

static inline bool cache_plan_follows(const struct block_plan *plan,
				      const struct instruction *branch)
{
	return plan->followed.from.address == branch->address &&
	       plan->followed.kind == path_kind_of(branch->kind) &&
	       (!instruction_has_target(branch->kind) ||
		plan->followed.to.address == branch->target);
}

static inline bool cache_plan_ends_with(const struct block_plan *plan,
					const struct instruction *instruction)
{
	return instruction->kind >= INSTRUCTION_JUMP &&
	       (instruction->kind != INSTRUCTION_CONDITIONAL ||
		cache_plan_follows(plan, instruction));
}

/* The block has @count instructions, of which @last is the last. */
struct block *cache_begin_block(struct cache *cache, int tid, const struct block_plan *plan,
				const u8 *bytes, const struct instruction *last, size_t count);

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

/* The same, if there is one at @descriptor, which may be 0, and it begins soon after @next. */
void cache_note_descriptor(struct cache *cache, u64 descriptor, u64 next);
const struct rseq_section *cache_find_section(const struct cache *cache, u64 address);

/* Where a thread that is at @address should go on if the recorder has died. */
u64 cache_native_address(const struct cache *cache, u64 address);
