/*
 * Decides which instructions of a file move to stubs, and where the jumps to them go. A plan needs
 * no process, and its addresses are the file's own.
 */
#pragma once

#include "patch/plan/code.h"

/* One call that is wanted at an instruction. */
struct patch_spot {
	u64 address;
	u64 order;     /* among those at the same address */
	u64 semaphore; /* the address of a counter, or 0 */
	u64 entry, cookie;
	u32 flags;		       /* RECORD_*, of record.h */
	const struct patch_site *site; /* NULL for the patcher's own */

	/* The planner sets one of these. */
	u64 before; /* the moved instruction that the call precedes */
	const char *refusal;
};

struct patch_spots VEC_OF(struct patch_spot);
struct patch_addresses VEC_OF(u64);

/* Instructions that move to one stub. Control enters them only at the first. */
struct patch_region {
	u64 start, end;
	u64 jump; /* to the stub: at the start, or on an island that a short jump there leads to */
	bool is_go;
};

/* The caller sets the first group of members, and zeroes the rest. */
struct patch_plan {
	const struct patch_code *code;
	struct patch_spots spots;
	struct patch_addresses targets; /* where else control may come, as a paused thread does */
	struct ranges reserved;		/* bytes that must stay as they are */

	/* Written in this order, and undone in the opposite one, they are right at every moment. */
	VEC(struct patch_region) regions;
	struct range reach; /* of all that the stubs refer to */
};

/* It may be called again, with more targets or reserved bytes. It sorts the spots. */
void patch_plan_make(struct patch_plan *plan);
void patch_plan_free(struct patch_plan *plan);

/* For the machines' planners. */

/* Why the instruction cannot be touched on any machine, or NULL. */
const char *patch_plan_obstacle(const struct patch_plan *plan, u64 address, u64 size);
bool patch_plan_is_target(const struct patch_plan *plan, u64 address);
void patch_plan_reach(struct patch_plan *plan, u64 address);
