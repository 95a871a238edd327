#include "path/view/frames.h"

#include "base/diag.h"
#include "path/view/parked.h"

enum {
	DEPTH_LIMIT = 1 << 20,
	LONGEST_CALL = 7, /* bytes; stands in when the instruction cannot be read */
};

struct thread {
	struct frame_stack stack;
	VEC(struct stack_level) levels;
	size_t floor; /* how many of them are the user's, while it is in the kernel */
	bool in_kernel;
	bool in_range; /* so .stack follows .levels */
	struct parked_trail trail;
	u64 time, waited;
	u64 inherited; /* the waits of those that made it, which keep its time in step with theirs
			*/
};

/* What a branch does to the stack that the thread is on. */
enum switching {
	SWITCH_PARKS = 1,   /* leaves it, to come back later */
	SWITCH_RESUMES = 2, /* goes to another, which is new or was parked */
};

/* The functions that switch stacks, by the kind of branch with which they do. */
static const struct {
	const char *name;
	enum path_kind kind;
	enum switching switching;
} switches[] = {
	{ "runtime.mcall", PATH_INDIRECT_CALL, SWITCH_PARKS },
	{ "runtime.morestack", PATH_CALL, SWITCH_PARKS },
	{ "runtime.morestack.abi0", PATH_CALL, SWITCH_PARKS },
	{ "gogo", PATH_INDIRECT_JUMP, SWITCH_RESUMES },
	{ "swapcontext", PATH_RETURN, SWITCH_PARKS | SWITCH_RESUMES },
	{ "jump_fcontext", PATH_INDIRECT_JUMP, SWITCH_PARKS | SWITCH_RESUMES },
	{ "setcontext", PATH_RETURN, SWITCH_RESUMES },
};

struct edge_facts {
	bool is_known;
	u8 switching;
	u8 length; /* of a call instruction, or 0 */
	struct code_name from, to;
};

struct walk {
	struct path_view *view;
	const struct frame_observer *observer;
	void *context;
	struct edge_facts *edges;
	struct thread **by_stream;
	struct map threads; /* by tid */
	struct parked_stacks parked;
	u64 from_time;
	bool overflowed;
};

static void tell_enter(struct walk *walk, struct thread *thread, const struct stack_level *level,
		       bool was_called)
{
	vec_push(&thread->stack.frames,
		 (struct call_frame){ .function = level->function,
				      .was_called = was_called,
				      .start = thread->time,
				      .waited_before = thread->inherited + thread->waited });
	if (walk->observer->enter)
		walk->observer->enter(walk->context, &thread->stack);
}

static void pop_to(struct walk *walk, struct thread *thread, size_t depth)
{
	while (thread->levels.count > depth) {
		if (!thread->levels.items[--thread->levels.count].is_shown || !thread->in_range)
			continue;

		struct call_frame *frame = vec_last(&thread->stack.frames);

		frame->end = thread->time;
		frame->waited = thread->inherited + thread->waited - frame->waited_before;
		walk->observer->leave(walk->context, &thread->stack);
		if (--thread->stack.frames.count)
			frame[-1].nested_time += frame_time(frame);
	}
}

static void add_level(struct walk *walk, struct thread *thread, struct stack_level level,
		      bool was_called)
{
	const struct code_function *function = level.function;

	if (thread->levels.count == DEPTH_LIMIT) {
		walk->overflowed = true;
		pop_to(walk, thread, 0);
		thread->floor = 0;
	}
	level.is_chosen = (thread->levels.count && vec_last(&thread->levels)->is_chosen) ||
			  (function && function->is_selected);
	level.is_shown = function && level.is_chosen && !function->is_stub &&
			 (function->object ? function->object->is_selected :
					     !walk->view->options->filter.objects.count);
	vec_push(&thread->levels, level);
	if (level.is_shown && thread->in_range)
		tell_enter(walk, thread, &level, was_called);
}

static void push(struct walk *walk, struct thread *thread, struct stack_level level)
{
	add_level(walk, thread, level, level.arrival != ARRIVAL_FOUND);
}

static void set_time(struct walk *walk, struct thread *thread, u64 time)
{
	if (!thread->in_range && time >= walk->from_time) {
		thread->in_range = true;
		thread->time = walk->from_time;
		vec_for_each(level, &thread->levels)
			if (level->is_shown)
				tell_enter(walk, thread, level, false);
	}
	thread->time = time;
}

static const struct code_function *function_of(struct walk *walk, struct code_name name)
{
	return name.function ?: code_nameless_function(walk->view->code, name);
}

static bool is_empty(const struct thread *thread)
{
	return thread->levels.count == thread->floor;
}

/* Restarts the stack with the function that contains @name, whose callers are unknown. */
static void start_over(struct walk *walk, struct thread *thread, struct code_name name)
{
	pop_to(walk, thread, thread->floor);
	if (name.object)
		push(walk, thread, (struct stack_level){ .function = function_of(walk, name) });
}

/* How many levels reach up to the innermost one in @function; or 0. */
static size_t find_function(const struct thread *thread, const struct code_function *function)
{
	for (size_t depth = thread->levels.count; function && depth > thread->floor; depth--)
		if (thread->levels.items[depth - 1].function == function)
			return depth;
	return 0;
}

static bool returns_to(const struct stack_level *level, u64 address)
{
	if (level->arrival != ARRIVAL_CALL)
		return false;
	if (!level->call_site || !address)
		return true;
	return level->call_length ? address == level->call_site + level->call_length :
				    address - level->call_site - 1 < LONGEST_CALL;
}

/* After a switch, a thread has only the function that it is in, until its stack is recognized. */
static void follow_trail(struct walk *walk, struct thread *thread, u64 address, struct code_name to)
{
	size_t count;
	const struct stack_level *levels =
		parked_follow(&walk->parked, &thread->trail, address, &count);

	start_over(walk, thread, levels ? (struct code_name){} : to);
	for (size_t i = 0; levels && i < count; i++)
		add_level(walk, thread, levels[i], false);
}

static void follow_switch(struct walk *walk, struct thread *thread, const struct path_event *event,
			  const struct edge_facts *edge)
{
	u32 pid = event->thread->pid;

	if (edge->switching & SWITCH_PARKS)
		parked_add(&walk->parked, pid, thread->levels.items, thread->levels.count);
	pop_to(walk, thread, 0);
	thread->trail = parked_start_trail(pid);
	thread->trail.is_open = edge->to.offset;
	if (edge->to.offset)
		follow_trail(walk, thread, event->to.address, edge->to);
	else
		push(walk, thread,
		     (struct stack_level){ .function = function_of(walk, edge->to),
					   .arrival = ARRIVAL_TAIL });
}

static void follow_return(struct walk *walk, struct thread *thread, u64 address,
			  struct code_name to)
{
	size_t depth;

	for (depth = thread->levels.count; depth > thread->floor; depth--) {
		if (returns_to(&thread->levels.items[depth - 1], address)) {
			pop_to(walk, thread, depth - 1);
			return;
		}
	}
	if (thread->trail.is_open && !thread->in_kernel)
		follow_trail(walk, thread, address, to);
	else if ((depth = find_function(thread, to.function)))
		pop_to(walk, thread, depth);
	else
		start_over(walk, thread, to);
}

/* A cycle of tail calls does not make the stack grow. */
static void follow_tail_call(struct walk *walk, struct thread *thread,
			     const struct code_function *function, bool is_at_start)
{
	for (size_t depth = thread->levels.count; depth > thread->floor; depth--) {
		struct stack_level level = thread->levels.items[depth - 1];

		if (level.function == function) {
			pop_to(walk, thread, depth - is_at_start);
			level.arrival =
				level.arrival == ARRIVAL_FOUND ? ARRIVAL_TAIL : level.arrival;
			if (is_at_start)
				push(walk, thread, level);
			return;
		}
		if (level.arrival != ARRIVAL_TAIL)
			break;
	}
	push(walk, thread, (struct stack_level){ .function = function, .arrival = ARRIVAL_TAIL });
}

static void follow_jump(struct walk *walk, struct thread *thread, bool is_indirect,
			const struct edge_facts *edge)
{
	const struct code_function *from = edge->from.function, *to = edge->to.function;
	size_t depth;

	if (edge->from.object == edge->to.object && (from == to || !to))
		return;
	if (to && (to->is_fragment || (from && from->is_fragment && edge->to.offset)))
		return;

	/* longjmp, and the landing of an exception. */
	if (is_indirect && edge->to.offset && (depth = find_function(thread, to)))
		pop_to(walk, thread, depth);
	else
		follow_tail_call(walk, thread, function_of(walk, edge->to),
				 !to || !edge->to.offset);
}

static const struct edge_facts *facts_of(struct walk *walk, const struct path_event *event)
{
	struct edge_facts *facts = &walk->edges[event->edge];
	struct code *code = walk->view->code;
	struct instruction call;

	if (facts->is_known)
		return facts;
	*facts = (struct edge_facts){ .is_known = true,
				      .from = code_name(code, event->from),
				      .to = code_name(code, event->to) };
	for (size_t i = 0; facts->from.function && i < ARRAY_SIZE(switches); i++)
		if (event->kind == switches[i].kind &&
		    streq(facts->from.function->name, switches[i].name))
			facts->switching = switches[i].switching;
	if (path_kind_is_call(event->kind) && code_decode(code, event->from, &call))
		facts->length = call.length;
	return facts;
}

static void follow_edge(struct walk *walk, struct thread *thread, const struct path_event *event)
{
	const struct edge_facts *edge = facts_of(walk, event);
	size_t depth;

	if (edge->switching && !thread->in_kernel) {
		follow_switch(walk, thread, event, edge);
		return;
	}
	if (is_empty(thread) && event->kind != PATH_ENTER && event->kind != PATH_LEAVE)
		start_over(walk, thread, edge->from);
	switch (event->kind) {
	case PATH_CALL:
	case PATH_INDIRECT_CALL:
	case PATH_ENTER:
		push(walk, thread,
		     (struct stack_level){ .function = function_of(walk, edge->to),
					   .arrival = ARRIVAL_CALL,
					   .call_site = event->from.address,
					   .call_length = edge->length });
		break;
	case PATH_LEAVE:
		if ((depth = find_function(thread, edge->from.function)))
			pop_to(walk, thread, depth - 1);
		else if (!edge->from.function)
			follow_return(walk, thread, event->to.address, edge->to);
		break;
	case PATH_RETURN:
		follow_return(walk, thread, event->to.address, edge->to);
		break;
	case PATH_JUMP:
	case PATH_CONDITIONAL:
	case PATH_INDIRECT_JUMP:
		follow_jump(walk, thread, event->kind == PATH_INDIRECT_JUMP, edge);
		break;
	default:
		break;
	}
}

static void follow_move(struct walk *walk, struct thread *thread, const struct path_event *note)
{
	struct code_name to = code_name(walk->view->code, note->to);
	size_t depth = thread->levels.count;

	/* A hardware trace does not say why a thread moved. A handler begins at its start. */
	bool is_unexplained = note->value == PATH_MOVE_OTHER;

	if (note->value == PATH_MOVE_HANDLER || note->value == PATH_MOVE_KERNEL ||
	    (is_unexplained && to.function && !to.offset)) {
		push(walk, thread, (struct stack_level){ .arrival = ARRIVAL_SIGNAL });
		push(walk, thread,
		     (struct stack_level){ .function = function_of(walk, to),
					   .arrival = ARRIVAL_CALL });
	} else if (note->value == PATH_MOVE_SIGRETURN || is_unexplained) {
		while (depth > thread->floor &&
		       thread->levels.items[depth - 1].arrival != ARRIVAL_SIGNAL)
			depth--;
		if (depth > thread->floor)
			pop_to(walk, thread, depth - 1);
		else if (!is_unexplained)
			pop_to(walk, thread, depth);
	}
}

static void follow_note(struct walk *walk, struct thread *thread, const struct path_event *note)
{
	bool is_routine = note->kind == PATH_GAP && note->value != PATH_GAP_LOST;
	const struct thread *parent;

	if (thread->in_range && walk->observer->note && !is_routine &&
	    !(note->kind == PATH_MOVE && note->value == PATH_MOVE_KERNEL))
		walk->observer->note(walk->context, note);
	if (note->kind == PATH_MOVE)
		follow_move(walk, thread, note);
	else if (note->kind != PATH_SIGNAL && !(is_routine && note->value == PATH_GAP_SITE))
		pop_to(walk, thread, thread->floor);

	if (note->kind == PATH_START && (parent = map_get_number(&walk->threads, note->value)))
		thread->inherited = parent->inherited + parent->waited;
	if (note->kind == PATH_END) {
		vec_free(&thread->levels);
		vec_free(&thread->stack.frames);
		thread->waited = 0;
	}
}

static struct thread *thread_of(struct walk *walk, const struct path_event *event)
{
	struct thread **thread = &walk->by_stream[event->stream];

	if (!*thread) {
		void **known = map_put_number(&walk->threads, event->thread->tid);

		*thread = *known = *known ?: xcalloc(1, sizeof(**thread));
		(*thread)->stack.thread = event->thread;
	}
	return *thread;
}

static void follow(struct walk *walk, const struct path_event *event)
{
	struct thread *thread = thread_of(walk, event);
	bool in_kernel = event->thread->flags & PATH_STREAM_KERNEL;

	if (!in_kernel && event->waited > thread->waited) {
		walk->view->waited += thread->in_range && thread->stack.frames.count ?
					      event->waited - thread->waited :
					      0;
		thread->waited = event->waited;
	}
	set_time(walk, thread, event->time);
	if (walk->observer->run && thread->in_range && thread->levels.count &&
	    vec_last(&thread->levels)->is_shown)
		walk->observer->run(walk->context, &thread->stack, event);
	if (in_kernel != thread->in_kernel) {
		if (!in_kernel)
			pop_to(walk, thread, thread->floor);
		thread->floor = in_kernel ? thread->levels.count : 0;
		thread->in_kernel = in_kernel;
	}
	if (event->edge)
		follow_edge(walk, thread, event);
	else
		follow_note(walk, thread, event);
}

void frames_walk(struct path_view *view, const struct frame_observer *observer, void *context)
{
	struct walk walk = { view, observer, context, .from_time = view->selection.from_time };
	u64 to_time = view->selection.to_time ?: UINT64_MAX;
	const struct path_event *event;

	/* The stacks at the start of the range depend on all earlier events, so all are read. */
	view->selection.from_time = view->selection.to_time = 0;
	walk.edges = xcalloc(view->recording->edges.count, sizeof(*walk.edges));
	walk.by_stream = xcalloc(view->recording->streams.count, sizeof(*walk.by_stream));
	while ((event = view_next(view)) && event->time <= to_time)
		if (!(event->thread->flags & PATH_STREAM_DETAIL))
			follow(&walk, event);

	map_for_each(entry, &walk.threads) {
		struct thread *thread = entry->value;

		if (event)
			set_time(&walk, thread, to_time);
		pop_to(&walk, thread, 0);
		vec_free(&thread->levels);
		vec_free(&thread->stack.frames);
		free(thread);
	}
	if (walk.overflowed)
		report_warning("a stack grew past %d calls, and was begun again", DEPTH_LIMIT);
	parked_free(&walk.parked);
	map_free(&walk.threads);
	free(walk.by_stream);
	free(walk.edges);
}
