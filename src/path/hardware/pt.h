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
	bool is_live; /* it is from this machine's processor, whose errata are allowed for */

	/* libipt can start only at a PSB packet: the trace since the last, and its steps. */
	struct text tail;
	u64 tail_steps;
	bool has_synchronized;
};

bool pt_is_available(struct error *error);

/*
 * Decodes the next piece of a trace. A piece must end where tracing was off, or be followed by
 * pt_stream_reset(), which also frees the stream's memory. @report may be NULL.
 */
void pt_decode(struct pt_stream *stream, struct replay *replay, const u8 *bytes, size_t size,
	       void (*report)(void *context, double done));
void pt_stream_reset(struct pt_stream *stream);
