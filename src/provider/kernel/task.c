/* process.begin, .end, .thread.begin and .thread.end, on the scheduler's tracepoints. */
#include "provider/kernel/syscall.h"
#include "provider/kernel/tracepoint.h"
#include "provider/uprobe/uprobes.h"

static const char forks[] = "sched_process_fork", execs[] = "sched_process_exec",
		  exits[] = "sched_process_exit", signals[] = "signal_deliver";

/* The site's data is its tracepoint. @test tells which events there are meant. */
static struct site *add_site(struct resolver *resolver, const struct point *point,
			     const char *tracepoint, struct site_filter filter,
			     enum tapset_function test, struct sites *sites)
{
	struct site *site = site_add(resolver, sites, &task_provider, point_name(resolver, point));

	site->hook = HOOK_RAW_TRACEPOINT;
	site->filter = filter;
	site->filter.tests[1] = test;
	site->data = (void *)tracepoint;
	return site;
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	bool is_thread = point_find(point, "thread");
	struct site_filter filter;

	if (!process_scope(resolver, point, &filter, error))
		return false;
	filter.tests[0] = is_thread ? FUNCTION_IS_OTHER_THREAD : FUNCTION_IS_MAIN_THREAD;
	if (point_find(point, "begin")) {
		struct site *site =
			add_site(resolver, point, forks, filter, FUNCTION_IS_USER_TASK, sites);

		site->has_stand_in = true;
		/* The tapset's own probe, which adds the child to the target set, may run later. */
		if (resolver->target)
			site->filter.tests[2] = FUNCTION_NOTE_THIS_FORK;
		if (!is_thread)
			add_site(resolver, point, execs, filter, FUNCTION_NONE, sites);
		return true;
	}
	if (point->components.items[0].type != TYPE_STRING) {
		add_site(resolver, point, exits, filter, FUNCTION_IS_USER_TASK, sites);
		return true;
	}

	/* Older kernels have released a task's program by that tracepoint, so catch it sooner. */
	add_site(resolver, point, signals, filter, FUNCTION_IS_FATAL_SIGNAL, sites);

	size_t first = sites->count;

	if (!syscall_add_sites(resolver, "exit*", sites, error))
		return false;
	for (size_t i = first; i < sites->count; i++) {
		sites->items[i]->point = point_name(resolver, point);
		sites->items[i]->filter = filter;
		((struct syscall_site *)sites->items[i]->data)->is_plain = true;
	}
	return true;
}

static enum lookup hidden(struct access *access, struct hidden_variable variable,
			  struct place *place)
{
	static const struct {
		const char *tracepoint;
		enum hidden_kind kind;
		unsigned index;
	} arguments[] = {
		{ forks, HIDDEN_PARENT, 0 },   { forks, HIDDEN_CHILD, 1 },
		{ forks, HIDDEN_STAND_IN, 1 }, { signals, HIDDEN_SIGNAL, 0 },
		{ signals, HIDDEN_ACTION, 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		if (arguments[i].tracepoint == access->site->data &&
		    arguments[i].kind == variable.kind)
			return found_number(tracepoint_argument(access, arguments[i].index), place);
	return LOOKUP_ABSENT;
}

static bool attach(struct attachment *attachment, struct error *error)
{
	return tracepoint_attach(attachment, attachment->sites[0]->data, 0, error);
}

const struct provider task_provider = {
	.forms = (const char *const[]){ "process{,(s),(n)}{,.thread}.{begin,end}", NULL },
	.mechanism = "kernel_tracepoint",
	.resolve = resolve,
	.hidden = hidden,
	.attach = attach,
};
