/* The two rings of a perf event with an AUX area: the trace, and records that describe it. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/text.h"

/* The page gives the offset and the size of each ring. */
struct aux_ring {
	struct perf_event_mmap_page *page;
	const u8 *trace;
};

/* Maps @size bytes for the trace, or as many as the limit on locked memory allows. */
bool aux_map(struct aux_ring *ring, int event, size_t size, struct error *error);
void aux_unmap(struct aux_ring *ring);

/* How much trace is waiting. It lags behind a thread that is running. */
u64 aux_backlog(const struct aux_ring *ring);

enum aux_state {
	AUX_DRAINED,
	AUX_CUT, /* trace was lost after what was added; the event may need enabling again */
};

/* Moves trace to @out, up to the next loss or until there is no more. */
enum aux_state aux_drain(struct aux_ring *ring, struct text *out);
