/*
 * The views of a recording, and what they share: options, the events that those select, progress
 * and output. A view reports its own errors and returns the exit status. That is 1 if anything was
 * cut short or could not be decoded, though all the rest is still shown.
 */
#pragma once

#include "path/file/cursor.h"
#include "path/progress.h"
#include "path/view/code.h"
#include "sys/destination.h"

struct view_time {
	u64 nanoseconds;
	bool is_given, is_relative; /* to the start of the recording */
};

enum coverage_rows {
	COVERAGE_BY_FILE,
	COVERAGE_BY_OBJECT,
	COVERAGE_BY_FUNCTION,
};

enum calls_format {
	CALLS_TEXT,
	CALLS_HTML,
};

struct view_options {
	struct names files;
	const char *output; /* NULL for standard output; split's folder */
	const char *sysroot, *release;

	VEC(u32) pids, tids;
	struct code_filter filter;
	struct view_time from, to;

	bool instructions, not_taken, lines, json; /* show */
	u32 tail;				   /* show; 0 for all */
	u32 depth, slowest;			   /* calls; 0 for the whole tree */
	enum calls_format format;		   /* calls */
	bool is_quiet;				   /* shows no progress */
	u64 least_duration;			   /* export */
	bool lcov;				   /* coverage */
	enum coverage_rows rows;
};

int view_show(const struct view_options *options);
int view_split(const struct view_options *options);
int view_calls(const struct view_options *options);
int view_coverage(const struct view_options *options);
int view_export(const struct view_options *options);

/* The rest is for the views themselves. */

struct path_view {
	const struct view_options *options;
	struct objects *objects;
	struct progress_line progress;
	bool failed;

	/* Add to .out, and call view_flush_if_full() now and then. */
	struct text out;
	struct destination file; /* of -o */
	bool has_flushed;
	bool out_failed;

	/* The recording being read. .selection may be changed before the first event. */
	struct recording *recording;
	struct code *code;
	struct cursor_selection selection;
	struct cursor *cursor;
	u64 event_count;
	u64 waited; /* for the recorder, in the frames that frames_walk() has told of */
};

/* With @writes, it opens the output. Whatever these return, call view_finish() in the end. */
bool view_start(struct path_view *view, const struct view_options *options, bool writes);
bool view_open(struct path_view *view, const char *file);
void view_close(struct path_view *view);
int view_finish(struct path_view *view);

/* The next event; or NULL at the end, or if the output has failed. */
const struct path_event *view_next(struct path_view *view);

/* Has view_next() begin again, with the selection as it now is. */
void view_rewind(struct path_view *view);

void view_flush(struct path_view *view);

static inline void view_flush_if_full(struct path_view *view)
{
	if (view->out.length >= 60 * 1024)
		view_flush(view);
}

static inline bool view_is_filtered(const struct path_view *view)
{
	return view->options->filter.functions.count || view->options->filter.objects.count;
}

/* A filter keeps a branch if either of its ends is selected. */
static inline bool view_shows_edge(const struct path_view *view, const struct path_event *event)
{
	return event->kind != PATH_FALL &&
	       (code_selects(view->code, event->from) || code_selects(view->code, event->to));
}
