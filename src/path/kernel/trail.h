/*
 * Turns one thread's hits on the probes of sites.h into its path. Each hit is checked against the
 * site that the last one leads to. Where they disagree, or a branch has no probe, there is a gap.
 */
#pragma once

#include "path/kernel/sites.h"
#include "path/kernel/track.h"

/* Where the thread will go on when a call returns, or when a fault or an interrupt is over. */
struct resumption {
	u64 address;
	const struct kernel_site *next;
	bool after_call;
};

/* Starts zeroed but for its first three fields. */
struct trail {
	const struct kernel_sites *sites;
	struct kernel_image *image;
	struct track track;

	u64 address;			/* from which it is running straight on */
	const struct kernel_site *next; /* or NULL, if it is not known to be in a chosen function */
	bool is_after_gap;
	VEC(struct resumption) resumptions;
};

void trail_hit(struct trail *trail, u64 time, const struct kernel_site *site, u64 value);

/* Forgets where the thread was, since it has left the kernel or hits were lost. */
void trail_reset(struct trail *trail);
