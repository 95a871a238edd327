/*
 * The kernel emulates a few instructions under a uprobe, and steps the rest at several times the
 * cost. Once it is known what the handlers read, a probe can often go on such a neighbour.
 */
#pragma once

#include "debuginfo/search/placement.h"
#include "provider/provider.h"

/* What the handler of one uprobe site takes from the state of its thread. */
struct uprobe_use {
	const struct site *site;
	u64 context; /* a bit for each word; all of them if it must stay where it is */
	bool memory;
};

struct uprobe_uses VEC_OF(struct uprobe_use);

/*
 * Moves probes, where that changes nothing that a handler sees and keeps handlers in their order.
 * @uses has all of the session's uprobe sites, none of them attached yet. It is reordered.
 */
void code_cheapen(struct uprobe_uses *uses);
