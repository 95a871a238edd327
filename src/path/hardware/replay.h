/*
 * Turns the addresses that a hardware trace yields into a thread's streams: one for user space and
 * one for the kernel. Each step is checked against the code, and a step that it rules out is a gap.
 */
#pragma once

#include "path/kernel/track.h"

enum hardware_kind {
	HARDWARE_PT,
	HARDWARE_BTS,
};

struct replay_instruction {
	struct instruction decoded; /* its length is 0 where there is none */
	u32 region;
	u8 bytes[INSTRUCTION_MAX_LENGTH];
	bool is_hidden; /* it begins a function that runs only because of the recorder */
};

struct replay_side {
	struct track track;
	struct path_place position; /* of the next instruction */
	u64 time;		    /* that the stream was last given */
	u32 untimed;		    /* events since then */
};

/* Starts zeroed but for its first three fields, and the writer and thread of each track. */
struct replay {
	/* What it gives lasts until its next call. */
	const struct replay_instruction *(*fetch)(void *context, u64 address);
	void *context;
	bool has_kernel;
	struct replay_side user, kernel;

	struct replay_side *side; /* where the thread is, or NULL while tracing is off */
	struct instruction
		last;	  /* that ran there, if it has a length; where it led is still to come */
	u64 hidden_until; /* a return address, or 0 */
	u64 time;
	u64 instruction_count, gap_count;
};

struct replay_totals {
	u64 instructions, gaps;
};

static inline bool replay_is_kernel(u64 address)
{
	return (s64)address < 0;
}

/* A time that goes back is ignored. */
void replay_time(struct replay *replay, u64 time);

/* Control has come to @address. With the second, the instruction there has run too. */
void replay_arrive(struct replay *replay, u64 address);
void replay_run(struct replay *replay, u64 address);

/* Tracing went off, at the last instruction or wherever control had arrived. */
void replay_leave(struct replay *replay);

/* An interrupt or an exception took control from where it had arrived. */
void replay_interrupt(struct replay *replay, u64 handler);

void replay_lose(struct replay *replay, const char *why);

/* Marks the end of the trace, and closes the streams. */
void replay_end(struct replay *replay);
