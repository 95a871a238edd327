#include "path/within/filter.h"

#include <sys/wait.h>

#include "debuginfo/name/function_name.h"

enum {
	/* What it costs to run outside a call, in nanoseconds, and how much of that is allowed. */
	EDGE_COST = 2,
	STOP_COST = 20 * 1000,
	LINGER = 400 * 1000,

	HELD_LIMIT = 64 << 20, /* words */
	DEPTH_LIMIT = 1 << 20,
};

/* In .held, an edge is its number. Anything else is a 0, one of these, and two words. */
enum held_kind {
	HELD_TIME,
	HELD_WAIT,
	HELD_NOTE,
};

struct call_filter {
	struct call_filters *shared;
	struct task *task; /* NULL once it has ended */
	struct path_stream *out;

	/* The edges since the last time. Their own times are known only at the next. */
	VEC(u32) span;
	u64 time;

	bool is_inside;
	VEC(u64) sites; /* of the calls made since it began; 0 for that of a signal handler */
	u64 start, waited;
	u64 outside_cost;
	struct path_note signal; /* the last that came outside */

	/* A call that may yet turn out to be too quick. */
	bool is_held;
	VEC(u32) held;
	VEC(struct path_note) held_notes;
};

static void drop_held(struct call_filter *filter)
{
	vec_for_each(note, &filter->held_notes)
		free((char *)note->text);
	filter->held.count = filter->held_notes.count = 0;
	filter->is_held = false;
}

static void write_held(struct call_filter *filter)
{
	const u32 *words = filter->held.items;

	for (size_t at = 0, end; at < filter->held.count; at = end + 4) {
		for (end = at; end < filter->held.count && words[end];)
			end++;
		path_stream_edges(filter->out, words + at, end - at);
		if (end == filter->held.count)
			break;

		u64 value = (u64)words[end + 2] << 32 | words[end + 3];

		if (words[end + 1] == HELD_NOTE)
			path_stream_note(filter->out, &filter->held_notes.items[value]);
		else
			(words[end + 1] == HELD_WAIT ? path_stream_wait :
						       path_stream_time)(filter->out, value);
	}
	drop_held(filter);
}

static void hold(struct call_filter *filter, enum held_kind kind, u64 value)
{
	const u32 words[] = { 0, kind, value >> 32, value };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		vec_push(&filter->held, words[i]);
}

static void put_edges(struct call_filter *filter, const u32 *edges, size_t count)
{
	if (!filter->is_held)
		path_stream_edges(filter->out, edges, count);
	for (size_t i = 0; filter->is_held && i < count; i++)
		vec_push(&filter->held, edges[i]);
}

static void put_time(struct call_filter *filter, u64 time, bool is_wait)
{
	if (!filter->is_held) {
		(is_wait ? path_stream_wait : path_stream_time)(filter->out, time);
		return;
	}
	hold(filter, is_wait ? HELD_WAIT : HELD_TIME, time);
	filter->shared->oversized += filter->held.count > HELD_LIMIT;
	if (filter->held.count > HELD_LIMIT ||
	    time - filter->start - filter->waited > filter->shared->options->slower_than)
		write_held(filter);
}

static void put_note(struct call_filter *filter, const struct path_note *note)
{
	if (!filter->is_held) {
		path_stream_note(filter->out, note);
		return;
	}
	hold(filter, HELD_NOTE, filter->held_notes.count);
	vec_push(&filter->held_notes, *note);
	vec_last(&filter->held_notes)->text = xstrdup(note->text ?: "");
}

static void begin_call(struct call_filter *filter, struct path_place function, u64 time)
{
	u32 edge = path_define_edge(filter->shared->writer,
				    &(struct path_edge){ PATH_ENTER, PLACE_UNKNOWN, function });

	filter->is_inside = true;
	filter->is_held = filter->shared->options->slower_than;
	filter->sites.count = filter->waited = filter->outside_cost = 0;
	filter->start = time;
	put_time(filter, time, false);
	put_edges(filter, &edge, 1);
}

static void end_call(struct call_filter *filter, struct path_place place, u64 time)
{
	put_time(filter, time, false);
	put_note(filter, &(struct path_note){ PATH_GAP, place, PLACE_UNKNOWN, PATH_GAP_OUTSIDE,
					      "outside the chosen functions" });
	put_time(filter, time, false);
	drop_held(filter);
	filter->is_inside = false;
}

static bool is_entry(struct call_filter *filter, u32 number)
{
	typeof(filter->shared->entries) *entries = &filter->shared->entries;

	while (entries->count <= number)
		vec_push(entries, 0);
	if (!entries->items[number] && filter->task) {
		const struct path_edge *edge = path_writer_edge(filter->shared->writer, number);
		const struct range *function =
			space_timed_function(filter->task->space, edge->to.address);

		entries->items[number] = 1 + (edge->kind < PATH_RETURN && function &&
					      function->start == edge->to.address);
	}
	return entries->items[number] == 2;
}

static const struct object_symbol *symbol_of(const struct call_filter *filter, u64 address,
					     u64 *offset)
{
	return filter->task ? chosen_symbol(filter->shared->chosen, filter->task->space,
					    filter->task->tid, address, offset) :
			      NULL;
}

/* A function's cold part has its name, and a suffix. */
static bool is_same_function(const struct object_symbol *a, const struct object_symbol *b)
{
	size_t length = a && b ? symbol_stem_length(a->name) : 0;

	return length && length == symbol_stem_length(b->name) &&
	       strncmp(a->name, b->name, length) == 0;
}

/* The other function in whose middle the edge lands, as longjmp and exceptions do; or NULL. */
static const struct object_symbol *landing_of(struct call_filter *filter, u32 number,
					      const struct path_edge *edge)
{
	void **known = map_put_number(&filter->shared->landings, number);
	u64 offset = 0;

	if (!*known) {
		const struct object_symbol *from = symbol_of(filter, edge->from.address, &offset);
		const struct object_symbol *to = symbol_of(filter, edge->to.address, &offset);

		*known = to && offset && !is_same_function(from, to) ? (void *)to : filter->shared;
	}
	return *known == filter->shared ? NULL : *known;
}

/* Each of these pops the calls that the edge leaves. It fails if they are not enough. */
static bool unwind_to_site(struct call_filter *filter, u64 address)
{
	for (size_t depth = filter->sites.count; depth--;) {
		u64 site = filter->sites.items[depth];

		if (!site || address - site - 1 < INSTRUCTION_MAX_LENGTH) {
			filter->sites.count = depth;
			return true;
		}
	}
	return false;
}

static bool unwind_to_function(struct call_filter *filter, const struct object_symbol *function)
{
	u64 offset;

	for (size_t depth = filter->sites.count; function && depth--;) {
		if (is_same_function(function,
				     symbol_of(filter, filter->sites.items[depth], &offset))) {
			filter->sites.count = depth;
			return true;
		}
	}
	return false;
}

static bool stays_inside(struct call_filter *filter, u32 number)
{
	const struct path_edge *edge = path_writer_edge(filter->shared->writer, number);
	const struct object_symbol *landing;

	switch (edge->kind) {
	case PATH_CALL:
	case PATH_INDIRECT_CALL:
		vec_push(&filter->sites, edge->from.address);
		return filter->sites.count < DEPTH_LIMIT;
	case PATH_RETURN:
		return unwind_to_site(filter, edge->to.address) ||
		       (filter->sites.count &&
			unwind_to_function(filter, landing_of(filter, number, edge)));
	case PATH_INDIRECT_JUMP:
		landing = landing_of(filter, number, edge);
		return !landing || unwind_to_function(filter, landing);
	default:
		return true;
	}
}

/* When event @index of the span happened, if that ends at @end. */
static u64 time_of(const struct call_filter *filter, size_t index, u64 end)
{
	return filter->time + (u64)((double)(end - filter->time) * index / filter->span.count);
}

static void spend_outside(struct call_filter *filter, u64 cost)
{
	bool was_lingering = filter->outside_cost < LINGER;

	filter->outside_cost += cost;
	if (was_lingering && filter->outside_cost >= LINGER && filter->task)
		task_interrupt(filter->task);
}

static void take_time(void *data, u64 time, bool is_wait)
{
	struct call_filter *filter = data;
	const u32 *edges = filter->span.items;
	size_t first = 0, count = filter->span.count;

	time = MAX(time, filter->time);
	for (size_t i = 0; i < count; i++) {
		if (filter->is_inside ? stays_inside(filter, edges[i]) :
					!is_entry(filter, edges[i]))
			continue;

		struct path_place to = path_writer_edge(filter->shared->writer, edges[i])->to;

		if (filter->is_inside) {
			put_edges(filter, edges + first, i - first);
			put_time(filter, time_of(filter, i, time), false);
			put_edges(filter, edges + i, 1);
			end_call(filter, to, time_of(filter, i, time));
		} else {
			begin_call(filter, to, time_of(filter, i + 1, time));
		}
		first = i + 1;
	}

	u64 wait = is_wait && !count ? time - filter->time : 0;

	if (filter->is_inside) {
		filter->waited += wait;
		if (first < count)
			put_edges(filter, edges + first, count - first);
		put_time(filter, time, wait);
	} else {
		spend_outside(filter, wait + EDGE_COST * (count - first));
	}
	filter->span.count = 0;
	filter->time = time;
}

static void take_edges(void *data, const u32 *edges, size_t count)
{
	struct call_filter *filter = data;

	for (size_t i = 0; i < count; i++)
		vec_push(&filter->span, edges[i]);
}

static void take_note(void *data, const struct path_note *note)
{
	struct call_filter *filter = data;
	bool is_final =
		note->kind == PATH_END || note->kind == PATH_DETACH || note->kind == PATH_EXEC;
	bool is_crash = note->kind == PATH_END && WIFSIGNALED(note->value);

	take_time(filter, filter->time, false);
	if (filter->is_inside && note->kind == PATH_MOVE && note->value == PATH_MOVE_HANDLER)
		vec_push(&filter->sites, 0);
	if (note->kind == PATH_SIGNAL)
		filter->signal = filter->is_inside ? (struct path_note){} : *note;
	if (!is_final) {
		if (filter->is_inside)
			put_note(filter, note);
		return;
	}
	/* However quick it was, a call that crashed is wanted. */
	(is_crash ? write_held : drop_held)(filter);
	path_stream_time(filter->out, filter->time);
	if (is_crash && filter->signal.value == WTERMSIG(note->value))
		path_stream_note(filter->out, &filter->signal);
	path_stream_note(filter->out, note);
	path_stream_time(filter->out, filter->time);
	filter->is_inside = false;
	filter->outside_cost = LINGER;
}

static void close_filter(void *data)
{
	struct call_filter *filter = data;

	filter->task = NULL;
	take_time(filter, filter->time, false);
	drop_held(filter);
	path_stream_close(filter->out);
	vec_free(&filter->span);
	vec_free(&filter->sites);
	vec_free(&filter->held);
	vec_free(&filter->held_notes);
	free(filter);
}

struct call_filter *call_filter_create(struct call_filters *filters, struct task *task)
{
	static const struct stream_filter hooks = { take_time, take_edges, take_note,
						    close_filter };
	struct call_filter *filter = xmalloc(sizeof(*filter));

	*filter = (struct call_filter){ filters, task, task->stream, .time = monotonic_ns(),
					.outside_cost = LINGER };
	task->stream = path_stream_divert(filters->writer, &hooks, filter);
	return filter;
}

void call_filter_forget_thread(struct call_filter *filter)
{
	filter->task = NULL;
}

void call_filter_arrive(struct call_filter *filter, u64 address)
{
	take_time(filter, monotonic_ns(), true);
	if (!filter->is_inside)
		begin_call(filter, task_place(filter->task, address), filter->time);
}

bool call_filter_keeps_thread(struct call_filter *filter)
{
	if (!filter->is_inside)
		filter->outside_cost += STOP_COST;
	return filter->is_inside || filter->outside_cost < LINGER;
}

void call_filters_free(struct call_filters *filters)
{
	vec_free(&filters->entries);
	map_free(&filters->landings);
}
