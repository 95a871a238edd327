/*
 * How often each instruction ran and each branch was taken, summed over processes and recordings.
 * Addresses are those of an object's file, or its recorded offsets if it has none.
 */
#pragma once

#include "path/view/view.h"

struct tally_count {
	u64 ran;
	u64 taken;  /* of a conditional branch */
	u64 looped; /* of a function's first instruction: jumps to it from within the function */
};

struct tally_function {
	const char *name;	  /* as people read it */
	const char *linkage_name; /* which has no commas */
	u64 start, size;
	bool is_fragment;
	VEC(u64) branches; /* the conditional ones */
};

struct tally_object {
	const char *name;
	struct object *file; /* or NULL */
	bool is_kernel;
	struct map counts;			/* struct tally_count, by address */
	VEC(struct tally_function *) functions; /* that could have run and are selected */
	struct map functions_by_start;
};

struct tally {
	struct arena arena;
	VEC(struct tally_object *) objects;
	struct map by_identity;
	u64 gaps;
};

/* Reads all of the view's open recording. */
void tally_add(struct tally *tally, struct path_view *view);
void tally_free(struct tally *tally);

struct tally_count tally_at(const struct tally_object *object, u64 address);
