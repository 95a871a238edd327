/* The instructions of x86-64 functions, with all that decides whether they can move. */
#pragma once

#include "arch/decode.h"
#include "patch/plan/plan.h"

enum {
	X86_JUMP_SIZE = 5,
	X86_SHORT_JUMP_SIZE = 2,
	X86_SHORT_REACH = 127,
};

/* An instruction, or a run of padding that never runs. */
struct patch_step {
	struct instruction instruction; /* of padding, only the address is set */
	u64 end;
	const char *obstacle; /* why it cannot move, or NULL */
	bool is_padding;
	bool is_entry;	/* control may come to it in a way that cannot be redirected */
	bool is_target; /* of a branch in its own function */

	/* These are the planner's. */
	bool is_taken;
	size_t region;	   /* one more than the index of that which holds it, or 0 */
	struct range free; /* the bytes of padding that nothing has used */
};

/* A function and the padding after it. If that cannot be decoded, it is a single instruction. */
struct patch_steps {
	VEC(struct patch_step) all;
	const struct patch_function *function; /* NULL for a single instruction */
	bool is_go;
};

/* Zeroed but for the plan, it is empty. */
struct patch_steps_cache {
	const struct patch_plan *plan;
	struct arena arena;
	struct map functions, singles, branches;
};

/* The step that begins at @address, in *@steps; or NULL if there is no instruction. */
struct patch_step *patch_steps_at(struct patch_steps_cache *cache, u64 address,
				  struct patch_steps **steps);

/* They are empty if the function cannot be decoded. */
struct patch_steps *patch_steps_of(struct patch_steps_cache *cache,
				   const struct patch_function *function);
void patch_steps_free(struct patch_steps_cache *cache);

/* In place_x86.c. */
void patch_place_x86(struct patch_plan *plan);
