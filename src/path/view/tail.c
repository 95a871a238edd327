#include "path/view/tail.h"

#include <sys/wait.h>

enum edge_verdict {
	EDGE_UNSEEN,
	EDGE_HIDDEN,
	EDGE_SHOWN,
};

/* Counts the thread's branches from .from_time on. @verdicts has one for each edge. */
static u64 count_branches(struct path_view *view, struct tail *tail, u8 *verdicts)
{
	u64 count = 0, signal = 0;

	view->selection.tids = &tail->tid;
	view->selection.tid_count = 1;
	view->selection.from_time = tail->from_time;
	view_rewind(view);
	for (const struct path_event *event; (event = view_next(view));) {
		if (event->edge) {
			if (verdicts[event->edge] == EDGE_UNSEEN)
				verdicts[event->edge] =
					view_shows_edge(view, event) ? EDGE_SHOWN : EDGE_HIDDEN;
			count += verdicts[event->edge] == EDGE_SHOWN;
		} else if (event->kind == PATH_SIGNAL) {
			signal = event->value;
		} else if (event->kind == PATH_END) {
			tail->has_crashed =
				WIFSIGNALED(event->value) && WTERMSIG(event->value) == signal;
		}
	}
	return count;
}

/* Goes back twice as far each time, until it has enough. */
static struct tail find_tail(struct path_view *view, const struct recording_stream *stream,
			     u64 length, u8 *verdicts)
{
	struct tail tail = { .tid = stream->thread.tid };
	const u64 earliest = view->selection.from_time;
	u64 count;

	for (size_t back = 1;; back *= 2) {
		u64 time = back < stream->chunks.count ?
				   vec_last(&stream->chunks)[1 - (ssize_t)back].time :
				   0;

		tail.from_time = MAX(time, earliest);
		count = count_branches(view, &tail, verdicts);
		if (count > length || tail.from_time == earliest)
			break;
	}
	tail.excess = count - MIN(count, length);
	return tail;
}

struct tails tails_find(struct path_view *view, u64 length)
{
	const struct cursor_selection selection = view->selection;
	AUTO_FREE u8 *verdicts = xcalloc(view->recording->edges.count, 1);
	CLEANUP(map_free) struct map seen = {};
	struct tails tails = {};
	bool has_crash = false;

	vec_for_each(stream, &view->recording->streams) {
		if (!stream->chunks.count || !cursor_selects(&selection, &stream->thread) ||
		    !map_add_number(&seen, stream->thread.tid))
			continue;
		vec_push(&tails, find_tail(view, stream, length, verdicts));
		has_crash |= vec_last(&tails)->has_crashed;
		view->selection = selection;
	}
	vec_retain(tail, &tails, tail->has_crashed == has_crash);
	return tails;
}
