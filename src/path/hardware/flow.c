#include "path/hardware/flow.h"

enum {
	TIME_PERIOD = 2048 /* events, as the writer asks */
};

static void give_time(struct flow_side *side, u64 time)
{
	if (side->track.stream)
		path_stream_time(side->track.stream, time);
	side->time = time;
	side->untimed = 0;
}

static struct path_stream *stream_of(const struct flow *flow, struct flow_side *side)
{
	struct track *track = &side->track;

	if (!track->stream)
		track->stream = path_stream_open(track->writer, &track->thread, flow->time);
	if (side->time != flow->time || side->untimed == TIME_PERIOD)
		give_time(side, flow->time);
	side->untimed++;
	return track->stream;
}

static void add_edge(struct flow *flow, enum path_kind kind, struct path_place to)
{
	struct flow_side *side = flow->side;

	path_stream_edge(stream_of(flow, side), &(struct path_edge){ kind, side->position, to });
	side->position = to;
}

static void add_note(struct flow *flow, enum path_kind kind, struct path_place to, u64 value,
		     const char *text)
{
	struct flow_side *side = flow->side;

	path_stream_note(stream_of(flow, side),
			 &(struct path_note){ kind, side->position, to, value, text });
	side->position = to;
	flow->gap_count += kind == PATH_GAP && value == PATH_GAP_LOST;
}

void flow_time(struct flow *flow, u64 time)
{
	flow->time = MAX(flow->time, time);
}

static struct flow_side *side_of(struct flow *flow, u64 address)
{
	if (!flow_is_kernel(address))
		return &flow->user;
	return flow->has_kernel ? &flow->kernel : NULL;
}

static struct path_place place_of(struct flow *flow, u64 address)
{
	if (!side_of(flow, address))
		return PLACE_UNKNOWN;
	return (struct path_place){ address, flow->fetch(flow->context, address)->region };
}

/* Times are too coarse to order the two streams, so each change of side takes a nanosecond. */
static void change_side(struct flow *flow, struct flow_side *side)
{
	if (flow->side)
		give_time(flow->side, flow->time++);
	flow->side = side;
}

/* Records how the last instruction led to @address, which is 0 if that is not known. */
static void finish_instruction(struct flow *flow, u64 address)
{
	struct instruction last = flow->last;
	enum path_kind kind = path_kind_of(last.kind);
	u64 next = last.address + last.length;
	bool stays = address && side_of(flow, address) == flow->side;

	flow->last.length = 0;
	if (!last.length || !flow->side)
		return;
	if (kind == PATH_SYSCALL)
		add_edge(flow, kind, (struct path_place){ next, flow->side->position.region });
	else if (kind == PATH_FALL ? address == next || !stays :
				     kind == PATH_CONDITIONAL && address == next)
		flow->side->position.address = next;
	else if (kind != PATH_FALL &&
		 (!instruction_has_target(last.kind) || address == last.target))
		add_edge(flow, kind, address ? place_of(flow, address) : PLACE_UNKNOWN);
	else
		add_note(flow, PATH_GAP, stays ? place_of(flow, address) : PLACE_UNKNOWN,
			 PATH_GAP_LOST, "the trace does not fit the code");
	if (path_kind_is_call(kind) && stays && flow->fetch(flow->context, address)->is_hidden) {
		add_note(flow, PATH_GAP, PLACE_UNKNOWN, PATH_GAP_SITE,
			 "the recorder stopped the thread");
		flow->hidden_until = next;
	}
}

static bool is_hidden(struct flow *flow, u64 address)
{
	if (flow->hidden_until && address == flow->hidden_until) {
		flow->side = &flow->kernel;
		add_edge(flow, PATH_LEAVE, place_of(flow, address));
	}
	if (address == flow->hidden_until || !flow_is_kernel(address))
		flow->hidden_until = 0;
	return flow->hidden_until;
}

void flow_arrive(struct flow *flow, u64 address)
{
	struct flow_side *side = side_of(flow, address), *before = flow->side;
	struct path_place place;

	finish_instruction(flow, address);
	if (is_hidden(flow, address))
		return;
	if (side != flow->side) {
		/* This makes the instructions so far come out before those of the kernel. */
		if (side && flow->side == &flow->user && flow->user.position.region)
			add_edge(flow, PATH_FALL, flow->user.position);
		if (flow->side == &flow->kernel)
			flow->kernel.position = PLACE_UNKNOWN;
		change_side(flow, side);
	}
	if (!side)
		return;
	place = place_of(flow, address);
	if (path_place_equal(place, side->position))
		return;
	if (side == &flow->kernel && before == &flow->user)
		add_note(flow, PATH_MOVE, place, PATH_MOVE_KERNEL, NULL);
	else if (address == side->position.address || !path_place_is_known(side->position))
		add_edge(flow, PATH_FALL, place);
	else if (side == &flow->user)
		add_note(flow, PATH_MOVE, place, PATH_MOVE_OTHER, NULL);
	else
		add_note(flow, PATH_GAP, place, PATH_GAP_SITE, "the thread was switched out");
}

void flow_run(struct flow *flow, u64 address)
{
	flow_arrive(flow, address);
	if (!flow->side || flow->hidden_until)
		return;
	flow->last = flow->fetch(flow->context, address)->decoded;
	flow->instruction_count += flow->last.length != 0;
}

void flow_leave(struct flow *flow)
{
	finish_instruction(flow, 0);
	change_side(flow, NULL);
}

void flow_interrupt(struct flow *flow, u64 handler)
{
	if (flow->side && flow->side == side_of(flow, handler) && !flow->hidden_until)
		add_note(flow, PATH_MOVE, place_of(flow, handler),
			 flow->side == &flow->kernel ? PATH_MOVE_KERNEL : PATH_MOVE_OTHER, NULL);
	else
		flow_arrive(flow, handler);
}

void flow_lose(struct flow *flow, const char *why)
{
	if (flow->last.length && !instruction_is_branch(flow->last.kind))
		finish_instruction(flow, 0);
	flow->last.length = 0;
	flow->hidden_until = 0;
	if (flow->side == &flow->kernel && path_place_is_known(flow->kernel.position))
		add_note(flow, PATH_GAP, PLACE_UNKNOWN, PATH_GAP_LOST, why);
	change_side(flow, &flow->user);

	/* One gap does for a row of losses. */
	if (path_place_is_known(flow->user.position) || !flow->gap_count)
		add_note(flow, PATH_GAP, PLACE_UNKNOWN, PATH_GAP_LOST, why);
	change_side(flow, NULL);
}

void flow_end(struct flow *flow)
{
	if (flow->last.length && instruction_has_target(flow->last.kind))
		flow->last.length = 0; /* it is not known which way it went */
	finish_instruction(flow, 0);
	if (flow->side == &flow->kernel)
		add_edge(flow, PATH_FALL, PLACE_UNKNOWN);
	change_side(flow, &flow->user);
	add_note(flow, PATH_DETACH, PLACE_UNKNOWN, 0, NULL);
	track_close(&flow->user.track);
	track_close(&flow->kernel.track);
}
