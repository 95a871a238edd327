/* One thread's branches, as one side of a comparison: by their code, with no address or time. */
#pragma once

#include "path/view/view.h"

struct track_step {
	u64 key; /* the same in every run for the same branch to the same place */
	u32 edge;
	s32 depth; /* in calls, before the branch */
};

/* The caller sets the first group of members, and zeroes the rest. */
struct branch_track {
	struct path_view *view;
	bool is_one_call; /* the selection is one call, whose callees are compared too */

	u64 *keys;	/* of each edge, once it is known */
	VEC(u32) calls; /* the edges of those that are pending at the last step */
	s32 depth;
	u32 last_edge;
	u64 gaps;
};

/* Begins anew, with the view's selection as it now is. */
void track_start(struct branch_track *track);

/* The next branch that the view's filters select. */
bool track_next(struct branch_track *track, struct track_step *step);

void track_free(struct branch_track *track);
