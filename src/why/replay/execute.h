/* What instructions, branches and calls do to a state. */
#pragma once

#include "why/code/fixups.h"
#include "why/replay/state.h"

/* A state at a step. */
struct execution {
	struct universe *universe;
	struct replay_frame *frame;
	const struct code_step *step;
	struct machine_state *state;
};

/* Runs the step's operations, given whether its condition holds. */
void execute_step(const struct execution *at, bool holds);

/* The target of its indirect branch, once they have run; or 0 if that is not known. */
u64 execute_target(const struct execution *at);

/* Whether its condition can be @holds. @hit, if it is not NULL, settles that. */
bool execute_allows(const struct execution *at, bool holds, const struct snapshot *hit);

/* Learns what follows from its condition being @holds. */
void execute_assume(const struct execution *at, bool holds);

/* Learns the registers from a kprobe, and gives false if the state contradicts them. */
bool execute_observe(const struct execution *at, const struct snapshot *hit);

/* The step faults. */
void execute_fixup(const struct execution *at, const struct fixup *fixup);

/* The step calls, or tail-calls, @callee; and the step's frame returns to a call in @caller. */
void execute_call(const struct execution *at, struct replay_frame *callee);
void execute_return(const struct execution *at, const struct replay_frame *called);

struct skipping {
	u32 origin;	   /* of the result, and of what the callee may write */
	bool is_traced;	   /* and so is C, which keeps to the calling convention */
	bool keeps_memory; /* that the callee has no pointer to. Otherwise the heap is forgotten */
	bool keeps_all_memory;
	bool lets_others_run; /* which may write to anything that they have the address of */
};

/* The step calls a function, and that returns, with nothing known of what it did. */
void execute_skip(const struct execution *at, struct skipping skipping);

/* Whether the step, a call, passes the error as an argument. */
bool execute_passes_error(const struct execution *at);
