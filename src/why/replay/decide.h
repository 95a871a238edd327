/*
 * Finds the test that decided on an error. The instruction that loads the errno often comes before
 * the test, or is shared by several. So the test is the last one on the path whose other outcome
 * could have ended without that error.
 */
#pragma once

#include "why/replay/walk.h"

struct decision {
	const struct walk_edge *edge; /* NULL if the function had no choice */
	const struct walk_node *to;
};

struct decisions VEC_OF(struct decision);

/*
 * Adds the tests by which the paths of @walk can come to return the error of @origin, which is an
 * ORIGIN_MADE. @decisions grows in the walk's arena. It fails if the budget runs out.
 */
bool decide(struct replay_walk *walk, u32 origin, struct decisions *decisions);
