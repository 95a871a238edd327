/* Where a value that is the error, or may be, comes from. Origins are numbered from 1. */
#pragma once

#include "why/replay/calls.h"

/* One call of a function, as the replay goes through it. */
struct replay_frame {
	struct replay_frame *parent;
	struct procedure *procedure;
	const struct code_step *site; /* in the parent */
	bool is_tail;
	u32 depth;
	u64 key; /* the same in every pass */

	struct invocation_links children; /* what it must be seen to do, in order */
	struct invocation_links tails;	  /* the tail calls that it ends in */
	u32 resume;			  /* the parent's position among its children afterwards */
	u32 start, end;			  /* in time */

	s64 stack_top;	  /* the stack pointer at its entry */
	s64 exposed_from; /* its lowest local whose address has been taken */
	bool has_exit;
};

enum origin_kind {
	ORIGIN_MADE,	 /* the instruction makes it from constants */
	ORIGIN_COMPUTED, /* from a value that is not known, such as a negated bool */
	ORIGIN_MEMORY,	 /* it reads it from memory that nothing was seen to write */
	ORIGIN_SKIPPED,	 /* from a call that the replay has not gone into yet */
	ORIGIN_OPAQUE,	 /* from a call that it cannot go into */
	ORIGIN_UNSEEN,	 /* from an indirect call of something that the tracer does not see */
	ORIGIN_HOOK,	 /* from whatever is attached to the function's entry */
	ORIGIN_SEVERAL,	 /* any of .members */
};

struct origin {
	enum origin_kind kind;
	struct replay_frame *frame;
	const struct code_step *step;

	/* Of ORIGIN_MADE: the call by which the value first left its frame, if not by the return.
	 */
	const struct code_step *handed_over;

	u64 callee_key;
	const struct code_symbol *callee;

	const u32 *members;
	u32 member_count;
};

struct origins {
	struct arena *arena;
	VEC(struct origin) all;
	struct map numbers; /* by hash */
};

void origins_start(struct origins *origins, struct arena *arena);
u32 origins_add(struct origins *origins, struct origin origin);

/* Either may be 0. The result is @a if that already has all of @b. */
u32 origins_unite(struct origins *origins, u32 a, u32 b);

static inline const struct origin *origin_of(const struct origins *origins, u32 number)
{
	return &origins->all.items[number];
}

/* The single origins that *@number stands for. The result may point at @number. */
const u32 *origins_members(const struct origins *origins, const u32 *number, u32 *count);
