/* Decodes Intel Processor Trace, with libipt, which is an optional feature of the build. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "path/hardware/replay.h"

/* Nanoseconds are .time at the time stamp counter's .ticks, and go on at .rate for each tick. */
struct pt_clock {
	u64 ticks, time;
	double rate;
};

/* Starts zeroed, but for its clock. */
struct pt_stream {
	struct pt_clock clock;
	struct {
		u32 tsc_ticks, crystal_ticks; /* in the same time */
		u8 mtc_period, base_ratio;
	} timing; /* of the processor that made it, for the packets between time stamps; or zeroes
		   */
	bool is_live; /* it is from this machine's processor, whose errata are allowed for */

	/* libipt can start only at a PSB packet: the trace since the last, and its steps. */
	struct text tail;
	u64 tail_steps;
	bool has_synchronized;
};

/* Its function may be NULL. */
struct pt_progress {
	void (*report)(void *context, double done);
	void *context;
};

bool pt_is_available(struct error *error);

/*
 * Decodes the next piece of a trace. A piece must end where tracing was off, or be followed by
 * pt_stream_reset(), which also frees the stream's memory.
 */
void pt_decode(struct pt_stream *stream, struct replay *replay, const u8 *bytes, size_t size,
	       struct pt_progress progress);
void pt_stream_reset(struct pt_stream *stream);

/* For a whole trace of one processor, on which threads take turns. @bytes must outlive it. */
struct pt_turns *pt_turns_open(struct pt_stream *stream, const u8 *bytes, size_t size);
void pt_turns_close(struct pt_turns *turns);

/* Whether there is another stretch in which tracing is on, and when it begins. */
bool pt_turns_next(struct pt_turns *turns, u64 *time);

/* Decodes that stretch. Returns how many bytes have been read. */
u64 pt_turns_run(struct pt_turns *turns, struct replay *replay);
