/*
 * The code that a plan's regions move to, and the writes that lead there. For each instruction, a
 * stub calls the trampoline once for each spot and then does what the instruction did. Addresses
 * here are those of one process.
 */
#pragma once

#include "patch/plan/plan.h"
#include "sys/maps.h"

enum patch_mark_kind {
	/* At exactly these, the registers are the program's own at the mark's address. */
	MARK_FRESH,  /* no handler has run there yet */
	MARK_PROBED, /* some have */

	/* From these up to the next mark, the stack pointer is lowered for a call. */
	MARK_CALLING,
	MARK_CALLED,
};

struct patch_mark {
	u64 address;
	u32 offset; /* in the stubs */
	u8 kind;
	bool is_covered; /* no thread may go to the address while the jumps are in place */
	bool is_go;
};

/* A jump. The process's memory keeps these too, for the session after a killed one. */
struct patch_write {
	u64 address;
	u64 origin; /* of the region. It differs from the address on an island */
	u8 size, original[7], patched[8];
};

struct patch_stubs {
	u8 *bytes;
	u32 size;
	VEC(struct patch_mark) marks;	/* by offset */
	VEC(struct patch_write) writes; /* in the order to make them */
	struct patch_addresses exits;	/* where the stubs go on in the program's code */
};

struct patch_placement {
	u64 address; /* of the stubs */
	u64 bias;
	u64 trampoline;
};

/* All sizes are the same wherever they are placed. */
void patch_stubs_make(struct patch_stubs *stubs, const struct patch_plan *plan,
		      const struct patch_placement *placement);
void patch_stubs_free(struct patch_stubs *stubs);

/* A free place for @size bytes, in the memory of thread @tid, that jumps can reach; or 0. */
u64 patch_stubs_find_room(int tid, const struct patch_plan *plan, u64 bias, u64 size);
