/*
 * Reads the events of a recording, with its streams merged in time order. It keeps one chunk of
 * each active stream in memory. Where chunks are missing or damaged, it yields a PATH_GAP.
 */
#pragma once

#include "path/file/recording.h"

struct cursor;

/* Zeroed, it selects everything. */
struct cursor_selection {
	const u32 *pids, *tids; /* a list that is not empty must include the thread */
	size_t pid_count, tid_count;
	u64 from_time, to_time; /* both included; a to_time of 0 sets no limit */
	bool with_times;	/* yields each PATH_TIME too */
};

struct path_event {
	enum path_kind kind;
	u32 edge; /* its number, if it is one */
	u32 stream;
	const struct path_thread *thread;

	/* Code ran straight from .since to .from. A gap or a sparse stream has no .since. */
	struct path_place since, from, to;
	u64 time;
	u64 next_time; /* the earliest that the stream's next event can have */
	u64 waited; /* how long the stream's thread has waited for the recorder, of what was read */

	u64 value;	  /* of a note */
	const char *text; /* of a note; never NULL */
};

struct cursor *cursor_create(struct recording *recording, const struct cursor_selection *selection);
void cursor_destroy(struct cursor *cursor);

/* The next event, which lasts until the next call; or NULL at the end. */
const struct path_event *cursor_next(struct cursor *cursor);

/* How much of the selected streams has been read, from 0 to 1. */
double cursor_progress(const struct cursor *cursor);

bool cursor_selects(const struct cursor_selection *selection, const struct path_thread *thread);
