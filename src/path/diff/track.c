#include "path/diff/track.h"

enum {
	KEY_UNKNOWN,
	KEY_HIDDEN,
	CALL_LIMIT = 1 << 20,
};

void track_start(struct branch_track *track)
{
	track->keys = track->keys ?: xcalloc(track->view->recording->edges.count, sizeof(u64));
	track->calls.count = track->depth = track->last_edge = 0;
	view_rewind(track->view);
}

/* A program that was renamed, or rebuilt with other functions changed, still has the same names. */
static u64 add_place(u64 key, struct code_name name)
{
	const char *text = name.function ? name.function->name :
			   name.object	 ? name.object->name :
					   "";

	return hash_number(hash_string(key, text), name.offset);
}

static u64 key_of(const struct branch_track *track, const struct path_edge *edge)
{
	struct code *code = track->view->code;
	struct code_name from = code_name(code, edge->from);
	bool is_selected = track->is_one_call ? from.object && from.object->is_selected :
						code_selects(code, edge->from);
	u64 key = add_place(edge->kind, from);

	if (!is_selected || !path_kind_is_branch(edge->kind))
		return KEY_HIDDEN;
	if (edge->kind != PATH_RETURN)
		key = add_place(key, code_name(code, edge->to));
	return MAX(key, KEY_HIDDEN + 1);
}

/* A return may end several calls, as after longjmp, or none that was seen. */
static void follow_return(struct branch_track *track, u64 address)
{
	const struct path_edge *edges = track->view->recording->edges.items;

	for (size_t left = track->calls.count; left--;) {
		if (address - edges[track->calls.items[left]].from.address <=
		    INSTRUCTION_MAX_LENGTH) {
			track->depth -= (s32)(track->calls.count - left);
			track->calls.count = left;
			return;
		}
	}
	track->depth -= !track->calls.count;
}

static void follow_last_edge(struct branch_track *track)
{
	const struct path_edge *edge = &track->view->recording->edges.items[track->last_edge];

	if (edge->kind == PATH_RETURN) {
		follow_return(track, edge->to.address);
	} else if (path_kind_is_call(edge->kind)) {
		if (track->calls.count == CALL_LIMIT)
			track->calls.count = track->depth = 0;
		vec_push(&track->calls, track->last_edge);
		track->depth++;
	}
}

bool track_next(struct branch_track *track, struct track_step *step)
{
	for (const struct path_event *event; (event = view_next(track->view));) {
		u64 *key = &track->keys[event->edge];

		track->gaps += event->kind == PATH_GAP && event->value == PATH_GAP_LOST;
		if (!event->edge || event->thread->flags & PATH_STREAM_KERNEL)
			continue;

		/* Two calls of a function may come from different places. */
		bool is_entry = track->is_one_call && !track->last_edge;

		follow_last_edge(track);
		track->last_edge = event->edge;
		if (*key == KEY_UNKNOWN)
			*key = key_of(track, &track->view->recording->edges.items[event->edge]);
		if (*key != KEY_HIDDEN && !is_entry) {
			*step = (struct track_step){ *key, event->edge, track->depth };
			return true;
		}
	}
	return false;
}

void track_free(struct branch_track *track)
{
	free(track->keys);
	vec_free(&track->calls);
}
