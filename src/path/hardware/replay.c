#include "path/hardware/replay.h"

enum {
	TIME_PERIOD = 2048 /* events, as the writer asks */
};

static void give_time(struct replay_side *side, u64 time)
{
	if (side->track.stream)
		path_stream_time(side->track.stream, time);
	side->time = time;
	side->untimed = 0;
}

static struct path_stream *stream_of(const struct replay *replay, struct replay_side *side)
{
	struct track *track = &side->track;

	if (!track->stream)
		track->stream = path_stream_open(track->writer, &track->thread, replay->time);
	if (side->time != replay->time || side->untimed == TIME_PERIOD)
		give_time(side, replay->time);
	side->untimed++;
	return track->stream;
}

static void add_edge(struct replay *replay, enum path_kind kind, struct path_place to)
{
	struct replay_side *side = replay->side;

	path_stream_edge(stream_of(replay, side), &(struct path_edge){ kind, side->position, to });
	side->position = to;
}

static void add_note(struct replay *replay, enum path_kind kind, struct path_place to, u64 value,
		     const char *text)
{
	struct replay_side *side = replay->side;

	path_stream_note(stream_of(replay, side),
			 &(struct path_note){ kind, side->position, to, value, text });
	side->position = to;
	replay->gap_count += kind == PATH_GAP && value == PATH_GAP_LOST;
}

void replay_time(struct replay *replay, u64 time)
{
	replay->time = MAX(replay->time, time);
}

static struct replay_side *side_of(struct replay *replay, u64 address)
{
	if (!replay_is_kernel(address))
		return &replay->user;
	return replay->has_kernel ? &replay->kernel : NULL;
}

static struct path_place place_of(struct replay *replay, u64 address)
{
	if (!side_of(replay, address))
		return PLACE_UNKNOWN;
	return (struct path_place){ address, replay->fetch(replay->context, address)->region };
}

/* Times are too coarse to order the two streams, so each change of side takes a nanosecond. */
static void change_side(struct replay *replay, struct replay_side *side)
{
	if (replay->side)
		give_time(replay->side, replay->time++);
	replay->side = side;
}

/* Records how the last instruction led to @address, which is 0 if that is not known. */
static void finish_instruction(struct replay *replay, u64 address)
{
	struct instruction last = replay->last;
	enum path_kind kind = path_kind_of(last.kind);
	u64 next = last.address + last.length;
	bool stays = address && side_of(replay, address) == replay->side;

	replay->last.length = 0;
	if (!last.length || !replay->side)
		return;
	if (kind == PATH_SYSCALL)
		add_edge(replay, kind, (struct path_place){ next, replay->side->position.region });
	else if (kind == PATH_FALL ? address == next || !stays :
				     kind == PATH_CONDITIONAL && address == next)
		replay->side->position.address = next;
	else if (kind != PATH_FALL &&
		 (!instruction_has_target(last.kind) || address == last.target))
		add_edge(replay, kind, address ? place_of(replay, address) : PLACE_UNKNOWN);
	else
		add_note(replay, PATH_GAP, stays ? place_of(replay, address) : PLACE_UNKNOWN,
			 PATH_GAP_LOST, "the trace does not fit the code");
	if (path_kind_is_call(kind) && stays &&
	    replay->fetch(replay->context, address)->is_hidden) {
		add_note(replay, PATH_GAP, PLACE_UNKNOWN, PATH_GAP_SITE,
			 "the recorder stopped the thread");
		replay->hidden_until = next;
	}
}

static bool is_hidden(struct replay *replay, u64 address)
{
	if (replay->hidden_until && address == replay->hidden_until) {
		replay->side = &replay->kernel;
		add_edge(replay, PATH_LEAVE, place_of(replay, address));
	}
	if (address == replay->hidden_until || !replay_is_kernel(address))
		replay->hidden_until = 0;
	return replay->hidden_until;
}

void replay_arrive(struct replay *replay, u64 address)
{
	struct replay_side *side = side_of(replay, address), *before = replay->side;
	struct path_place place;

	finish_instruction(replay, address);
	if (is_hidden(replay, address))
		return;
	if (side != replay->side) {
		/* This puts the user's instructions so far before those of the kernel. */
		if (side && replay->side == &replay->user && replay->user.position.region)
			add_edge(replay, PATH_FALL, replay->user.position);
		if (replay->side == &replay->kernel)
			replay->kernel.position = PLACE_UNKNOWN;
		change_side(replay, side);
	}
	if (!side)
		return;
	place = place_of(replay, address);
	if (path_place_equal(place, side->position))
		return;
	if (side == &replay->kernel && before == &replay->user)
		add_note(replay, PATH_MOVE, place, PATH_MOVE_KERNEL, NULL);
	else if (address == side->position.address || !path_place_is_known(side->position))
		add_edge(replay, PATH_FALL, place);
	else if (side == &replay->user)
		add_note(replay, PATH_MOVE, place, PATH_MOVE_OTHER, NULL);
	else
		add_note(replay, PATH_GAP, place, PATH_GAP_SITE, "the thread was switched out");
}

void replay_run(struct replay *replay, u64 address)
{
	replay_arrive(replay, address);
	if (!replay->side || replay->hidden_until)
		return;
	replay->last = replay->fetch(replay->context, address)->decoded;
	replay->instruction_count += replay->last.length != 0;
}

void replay_leave(struct replay *replay)
{
	finish_instruction(replay, 0);
	change_side(replay, NULL);
}

void replay_interrupt(struct replay *replay, u64 handler)
{
	if (replay->side && replay->side == side_of(replay, handler) && !replay->hidden_until)
		add_note(replay, PATH_MOVE, place_of(replay, handler),
			 replay->side == &replay->kernel ? PATH_MOVE_KERNEL : PATH_MOVE_OTHER,
			 NULL);
	else
		replay_arrive(replay, handler);
}

void replay_lose(struct replay *replay, const char *why)
{
	if (replay->last.length && !instruction_is_branch(replay->last.kind))
		finish_instruction(replay, 0);
	replay->last.length = 0;
	replay->hidden_until = 0;
	if (replay->side == &replay->kernel && path_place_is_known(replay->kernel.position))
		add_note(replay, PATH_GAP, PLACE_UNKNOWN, PATH_GAP_LOST, why);
	change_side(replay, &replay->user);

	/* Consecutive losses make one gap. */
	if (path_place_is_known(replay->user.position) || !replay->gap_count)
		add_note(replay, PATH_GAP, PLACE_UNKNOWN, PATH_GAP_LOST, why);
	change_side(replay, NULL);
}

void replay_end(struct replay *replay)
{
	if (replay->last.length && instruction_has_target(replay->last.kind))
		replay->last.length = 0; /* it is not known which way it went */
	finish_instruction(replay, 0);
	if (replay->side == &replay->kernel)
		add_edge(replay, PATH_FALL, PLACE_UNKNOWN);
	change_side(replay, &replay->user);
	add_note(replay, PATH_DETACH, PLACE_UNKNOWN, 0, NULL);
	track_close(&replay->user.track);
	track_close(&replay->kernel.track);
}
