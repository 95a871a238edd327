#include "path/kernel/track.h"

static void add_gap(struct track *track, u64 time, struct path_note note)
{
	note.kind = PATH_GAP;
	path_stream_time(track->stream, time);
	path_stream_note(track->stream, &note);
}

static void prepare(struct track *track, u64 time)
{
	if (!track->stream)
		track->stream = path_stream_open(track->writer, &track->thread,
						 track->entry ? track->entry_time : time);
	if (!track->entry)
		return;
	add_gap(track, track->entry_time,
		(struct path_note){ .value = PATH_GAP_ENTRY, .text = track->entry });
	track->entry = NULL;
	track->is_visiting = true;
}

void track_begin_visit(struct track *track, u64 time, const char *why)
{
	track_end_visit(track, time);
	if (track->thread.flags & PATH_STREAM_DETAIL)
		return;
	track->entry = why;
	track->entry_time = time;
}

void track_end_visit(struct track *track, u64 time)
{
	if (track->is_visiting) {
		add_gap(track, time,
			(struct path_note){ .value = PATH_GAP_EXIT,
					    .text = "the kernel's exit code" });
		/* Flushing needs a time stamp, and the next visit may be far off. */
		path_stream_time(track->stream, time);
	}
	track->entry = NULL;
	track->is_visiting = false;
}

void track_edge(struct track *track, u64 time, struct path_edge edge)
{
	prepare(track, time);
	path_stream_time(track->stream, time);
	path_stream_edge(track->stream, &edge);
}

void track_gap(struct track *track, u64 time, enum path_gap gap, struct path_place from,
	       struct path_place to, const char *why)
{
	if (gap == PATH_GAP_LOST) {
		track->entry = NULL;
		track->is_visiting = false;
	}
	prepare(track, time);
	add_gap(track, time,
		(struct path_note){ .from = from, .to = to, .value = gap, .text = why });
}

void track_close(struct track *track)
{
	if (track->stream)
		path_stream_close(track->stream);
	track->stream = NULL;
}
