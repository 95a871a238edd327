/*
 * Sets two tracks side by side. Where they part, it looks for the nearest branch that both take in
 * the same call, or else lets both return from it. What lies before that is a difference.
 */
#pragma once

#include "path/diff/track.h"

struct align_observer {
	/* One of the two is NULL if its track has ended. The first time, neither has read further.
	 */
	void (*part)(void *context, const struct track_step *a, const struct track_step *b);
	void (*only)(void *context, int side, const struct track_step *step);
};

/* Reads both to their ends, in memory that does not grow with their length. */
void align(struct branch_track tracks[2], const struct align_observer *observer, void *context);
