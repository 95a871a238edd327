#include "path/kernel/visits.h"

enum role {
	ROLE_NONE,
	ROLE_FAULT,
	ROLE_INTERRUPT_START,
	ROLE_INTERRUPT_END,
	ROLE_TRACING,
};

static const struct {
	const char *name;
	enum role role;
} delimiters[] = {
	{ "handle_mm_fault", ROLE_FAULT },
	{ "bad_area", ROLE_FAULT },
	{ "bad_area_nosemaphore", ROLE_FAULT },
	{ "bad_area_access_error", ROLE_FAULT },
	{ "do_mem_abort", ROLE_FAULT },
	{ "irq_enter", ROLE_INTERRUPT_START },
	{ "irq_enter_rcu", ROLE_INTERRUPT_START },
	{ "irq_exit", ROLE_INTERRUPT_END },
	{ "irq_exit_rcu", ROLE_INTERRUPT_END },
	{ "ptrace_notify", ROLE_TRACING },
	{ "ptrace_stop", ROLE_TRACING },
	{ "syscall_exit_work", ROLE_TRACING },
	{ "syscall_trace_exit", ROLE_TRACING },
};

static enum role role_of(const char *name)
{
	size_t length = strcspn(name, ".");

	for (size_t i = 0; i < ARRAY_SIZE(delimiters); i++)
		if (strncmp(delimiters[i].name, name, length) == 0 && !delimiters[i].name[length])
			return delimiters[i].role;
	return ROLE_NONE;
}

bool visits_need(const char *name)
{
	return role_of(name) != ROLE_NONE;
}

static bool any_matches(const struct names *patterns, const char *name)
{
	vec_for_each(pattern, patterns)
		if (kernel_pattern_matches(*pattern, NULL, name))
			return true;
	return false;
}

/* ftrace's filter passes only the chosen functions, and those that delimit visits. */
static struct kernel_traits traits_of(const struct visit_rules *rules,
				      struct kernel_function *function)
{
	if (!function)
		return (struct kernel_traits){ true, rules->records_calls, ROLE_NONE };
	if (!function->traits.is_known) {
		enum role role = role_of(function->name);
		bool is_wanted = role == ROLE_NONE || !rules->patterns->count ||
				 any_matches(rules->patterns, function->name) ||
				 any_matches(rules->branch_patterns, function->name);

		function->traits =
			(struct kernel_traits){ true, rules->records_calls && is_wanted, role };
	}
	return function->traits;
}

struct visitor *visitor_create(const struct visit_rules *rules, struct path_writer *writer, int pid,
			       int tid)
{
	struct visitor *visitor = xmalloc(sizeof(*visitor));
	u32 branch_flags = PATH_STREAM_KERNEL | (rules->records_calls ? PATH_STREAM_DETAIL : 0);

	*visitor = (struct visitor){
		.rules = rules,
		.calls = { .writer = writer,
			   .thread = { pid, tid, PATH_STREAM_KERNEL | PATH_STREAM_SPARSE } },
		.trail = { .sites = rules->sites,
			   .image = rules->image,
			   .track = { .writer = writer, .thread = { pid, tid, branch_flags } } },
		.announced = -1,
		.hidden_depth = -1,
	};
	return visitor;
}

void visitor_destroy(struct visitor *visitor)
{
	if (!visitor)
		return;
	track_close(&visitor->calls);
	track_close(&visitor->trail.track);
	vec_free(&visitor->trail.resumptions);
	vec_free(&visitor->open);
	free(visitor);
}

static void end_visit(struct visitor *visitor, u64 time)
{
	track_end_visit(&visitor->calls, time);
	track_end_visit(&visitor->trail.track, time);
	trail_reset(&visitor->trail);
	visitor->visit = VISIT_NONE;
	visitor->hidden_depth = -1;
	visitor->open.count = 0;
}

static void begin_visit(struct visitor *visitor, u64 time, enum visit visit, u32 depth)
{
	static const char *const entries[] = {
		[VISIT_SYSCALL] = "the entry code of a system call",
		[VISIT_FAULT] = "the entry code of a page fault",
		[VISIT_INTERRUPT] = "the entry code of an interrupt",
		[VISIT_RECORDERS] = NULL,
	};

	end_visit(visitor, time);
	visitor->visit = visit;
	visitor->visit_depth = depth;
	track_begin_visit(&visitor->calls, time, entries[visit]);
	track_begin_visit(&visitor->trail.track, time, entries[visit]);
}

static bool is_watching(const struct visitor *visitor)
{
	return visitor->visit != VISIT_NONE && visitor->visit != VISIT_RECORDERS &&
	       visitor->hidden_depth < 0;
}

static void announce_call(struct visitor *visitor, struct announced_call call)
{
	struct announced_call *calls = visitor->announced_calls;

	memmove(calls + 1, calls, sizeof(visitor->announced_calls) - sizeof(call));
	calls[0] = call;
}

/* Gives 0 if the call was not announced. */
static u64 take_return_address(struct visitor *visitor, u64 function)
{
	struct announced_call *calls = visitor->announced_calls;
	const size_t count = ARRAY_SIZE(visitor->announced_calls);

	for (size_t i = 0; i < count; i++) {
		u64 return_address = calls[i].return_address;

		if (calls[i].function != function)
			continue;
		memmove(calls + i, calls + i + 1, (count - i - 1) * sizeof(*calls));
		calls[count - 1] = (struct announced_call){};
		return return_address;
	}
	return 0;
}

static struct call_site find_site(const struct visitor *visitor,
				  const struct kernel_function *function, u64 return_address)
{
	const struct open_call *open = visitor->open.count ? vec_last(&visitor->open) : NULL;
	struct running_call running = { open ? open->function.address : 0,
					open ? open->return_address : 0 };

	if (!function || !return_address)
		return (struct call_site){};
	return call_sites_find(visitor->rules->call_sites, function, return_address,
			       open ? &running : NULL);
}

static struct path_place place_of(const struct visitor *visitor, u64 address)
{
	return address ? kernel_image_place(visitor->rules->image, address) : PLACE_UNKNOWN;
}

static void on_entry(struct visitor *visitor, u64 time, u64 address, u32 depth)
{
	struct kernel_image *image = visitor->rules->image;
	u64 return_address = take_return_address(visitor, address);

	if (visitor->hidden_depth >= 0 || visitor->visit == VISIT_RECORDERS)
		return;

	struct kernel_function *function = kernel_image_function(image, address);
	struct kernel_traits traits = traits_of(visitor->rules, function);
	bool is_outside = visitor->visit == VISIT_NONE;

	if (traits.role == ROLE_TRACING ||
	    (is_outside && traits.role == ROLE_FAULT && visitor->fault_is_recorders))
		visitor->hidden_depth = depth;
	else if (is_outside && traits.role == ROLE_FAULT)
		begin_visit(visitor, time, VISIT_FAULT, depth);
	else if (is_outside && traits.role == ROLE_INTERRUPT_START)
		begin_visit(visitor, time, VISIT_INTERRUPT, depth);
	if (!is_watching(visitor) || !traits.is_recorded)
		return;

	struct call_site site = find_site(visitor, function, return_address);
	struct open_call call = { place_of(visitor, function ? function->start : address),
				  site.return_address, depth };

	if (!is_outside && traits.role == ROLE_INTERRUPT_START)
		track_gap(&visitor->calls, time, PATH_GAP_SITE, PLACE_UNKNOWN, PLACE_UNKNOWN,
			  "the entry code of an interrupt");
	track_edge(
		&visitor->calls, time,
		(struct path_edge){ PATH_ENTER, place_of(visitor, site.address), call.function });
	vec_push(&visitor->open, call);
}

static void on_return(struct visitor *visitor, u64 time, u64 address, u32 depth)
{
	if (visitor->hidden_depth >= (int)depth)
		visitor->hidden_depth = -1;
	if (!is_watching(visitor))
		return;
	while (visitor->open.count && vec_last(&visitor->open)->depth >= depth) {
		struct open_call call = visitor->open.items[--visitor->open.count];

		if (call.depth == depth)
			track_edge(&visitor->calls, time,
				   (struct path_edge){ PATH_LEAVE, call.function,
						       place_of(visitor, call.return_address) });
	}
	if (visitor->visit == VISIT_SYSCALL || depth > visitor->visit_depth)
		return;

	/* An interrupt is a series of calls at one depth. */
	if (visitor->visit == VISIT_FAULT || depth < visitor->visit_depth ||
	    traits_of(visitor->rules, kernel_image_function(visitor->rules->image, address)).role ==
		    ROLE_INTERRUPT_END)
		end_visit(visitor, time);
}

static void note_depth(struct visitor *visitor, u64 time, u64 too_deep)
{
	if (too_deep != visitor->too_deep && is_watching(visitor) && visitor->rules->records_calls)
		track_gap(&visitor->calls, time, PATH_GAP_SITE, PLACE_UNKNOWN, PLACE_UNKNOWN,
			  "calls nested more deeply than ftrace follows");
	visitor->too_deep = too_deep;
}

static void on_loss(struct visitor *visitor, u64 time)
{
	static const char why[] = "the kernel's trace buffer overran";

	if (visitor->rules->records_calls)
		track_gap(&visitor->calls, time, PATH_GAP_LOST, PLACE_UNKNOWN, PLACE_UNKNOWN, why);
	if (visitor->rules->sites->all.count)
		track_gap(&visitor->trail.track, time, PATH_GAP_LOST, PLACE_UNKNOWN, PLACE_UNKNOWN,
			  why);
	end_visit(visitor, time);
	memset(visitor->announced_calls, 0, sizeof(visitor->announced_calls));
	visitor->announced = -1;
}

void visitor_take(struct visitor *visitor, const struct traced *record)
{
	const struct kernel_sites *sites = visitor->rules->sites;
	const u64 *fields = record->fields;

	switch (record->kind) {
	case TRACED_ENTRY:
		on_entry(visitor, record->time, fields[0], fields[1]);
		break;
	case TRACED_EXIT:
		note_depth(visitor, record->time, fields[2]);
		on_return(visitor, record->time, fields[0], fields[1]);
		break;
	case TRACED_SYSCALL_ENTRY:
		begin_visit(visitor, record->time,
			    (long)fields[0] == visitor->announced ? VISIT_SYSCALL : VISIT_RECORDERS,
			    0);
		visitor->announced = -1;
		visitor->fault_is_recorders = false;
		break;
	case TRACED_SYSCALL_EXIT:
		end_visit(visitor, record->time);
		break;
	case TRACED_PROBE:
		if (is_watching(visitor) && fields[0] < sites->all.count)
			trail_hit(&visitor->trail, record->time, &sites->all.items[fields[0]],
				  fields[1]);
		break;
	case TRACED_LOST:
		on_loss(visitor, record->time);
		break;
	case TRACED_CALL:
		announce_call(visitor, (struct announced_call){ fields[0], fields[1] });
		break;
	case TRACED_FAULT:
		break;
	}
}
