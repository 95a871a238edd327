/*
 * Follows every path through the kernel's code that agrees with what was seen. The result is a
 * graph, whose nodes are states at the starts of straight runs of code.
 *
 * A walk goes only into the calls that it is told to, and skips the rest. With no tree of calls it
 * follows all the paths of one function, as if nothing had been seen.
 */
#pragma once

#include "why/replay/execute.h"

/* How a path leaves a test. A jump through a table has the target's address instead. */
enum {
	CHOICE_FALSE,
	CHOICE_TRUE,
	CHOICE_FAULT,
};

struct walk_edge {
	struct walk_node *from;
	const struct code_step *test; /* that the run ends in, or NULL */
	u64 choice;
	const struct snapshot *hit; /* of a kprobe on the test, or NULL */
	struct walk_edge *next;
};

struct walk_node {
	struct replay_frame *frame;
	struct code_step *step;
	u32 position; /* how many of the frame's children have happened */
	u32 time;
	struct machine_state *state;
	struct walk_edge *edges; /* that lead here */
	bool is_queued;
};

struct walk_nodes VEC_OF(struct walk_node *);

/* Which calls to go into, by the keys of their frames. */
struct walk_plan {
	struct map entered, opaque;
	bool follows_memory; /* and so goes into every call that might store the error */
};

/* The caller sets the members up to .data, and zeroes the rest. */
struct replay_walk {
	struct universe *universe;
	struct arena *arena;
	u64 *budget; /* of instructions, which it counts down */

	const struct failed_call *call; /* these three are NULL, or none is */
	const struct call_tree *tree;
	const struct walk_plan *plan;

	/* If it is set, it sees each test and call, and ends the path there by giving false. */
	bool (*allows)(void *data, const struct execution *at, u64 choice);
	void *data;

	struct walk_nodes exits; /* whose states are just after the outermost frame's return */
	bool is_incomplete;	 /* it ran out of budget */
	bool lacks_fixups;	 /* something faulted, and an exception table could not be read */
	VEC(struct replay_frame *) frames;

	struct map nodes, frames_by_key;
	struct walk_nodes queue;
};

/* Where the result comes from, at one of the exits. */
u32 result_origin(const struct walk_node *exit);

/* Walks the whole system call. */
void walk_system_call(struct replay_walk *walk);

/* Walks from @step to the returns of @frame. */
void walk_from(struct replay_walk *walk, struct replay_frame *frame, struct code_step *step,
	       const struct machine_state *state);
