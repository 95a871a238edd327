/* A stream of a thread's events in the kernel. It is opened when it first has one. */
#pragma once

#include "path/file/writer.h"

/* Starts zeroed but for its first two fields. */
struct track {
	struct path_writer *writer;
	struct path_thread thread;
	struct path_stream *stream;

	/* A visit's entry and exit gaps are written only if something in it is recorded. */
	const char *entry; /* the text of the entry gap, or NULL once written */
	u64 entry_time;
	bool is_visiting;
};

/* @why must last. */
void track_begin_visit(struct track *track, u64 time, const char *why);
void track_end_visit(struct track *track, u64 time);

void track_edge(struct track *track, u64 time, struct path_edge edge);
void track_gap(struct track *track, u64 time, enum path_gap gap, struct path_place from,
	       struct path_place to, const char *why);
void track_close(struct track *track);
