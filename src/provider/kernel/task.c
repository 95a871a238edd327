/* process.begin, .end, .thread.begin and .thread.end, on the scheduler's tracepoints. */
#include "debuginfo/type/type.h"
#include "provider/kernel/syscall.h"
#include "provider/kernel/tracepoint.h"
#include "provider/uprobe/uprobes.h"

extern const struct provider task_provider;

struct event {
	const char *tracepoint;
	const char *test; /* in tapset/task_events.stp */
};

static const struct event forks = { "sched_process_fork", "!__is_kernel_thread(task_current())" };
static const struct event execs = { "sched_process_exec", "1" };
static const struct event ends = { "sched_process_exit", "!__is_kernel_thread(task_current())" };
static const struct event is_killed = { "signal_deliver", "__is_fatal($__signal, $__action)" };

static const char *filter_for(struct resolver *resolver, const struct point *point,
			      const char *test, const char *scope)
{
	return arena_printf(resolver->arena, "if (tid() %s pid() || !(%s)) next; %s",
			    point_find(point, "thread") ? "==" : "!=", test, scope ?: "");
}

static void add_site(struct resolver *resolver, const struct point *point,
		     const struct event *event, const char *scope, struct sites *sites)
{
	struct site *site = site_add(resolver, sites, &task_provider, point_name(resolver, point));

	site->hook = HOOK_RAW_TRACEPOINT;
	site->filter = filter_for(resolver, point, event->test, scope);
	site->data = (void *)event;
	site->stand_in = event == &forks ? "__child" : NULL;
}

/* The tapset's own probe on the fork, which adds the child to the target set, may run later. */
static const char *scope_at_fork(struct resolver *resolver, const char *scope)
{
	if (!resolver->target)
		return scope;
	return arena_printf(resolver->arena, "__note_fork($__parent, $__child); %s", scope ?: "");
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	const char *scope;

	if (!process_scope(resolver, point, &scope, error))
		return false;
	if (point_find(point, "begin")) {
		add_site(resolver, point, &forks, scope_at_fork(resolver, scope), sites);
		if (!point_find(point, "thread"))
			add_site(resolver, point, &execs, scope, sites);
		return true;
	}
	if (point->components.items[0].type != TYPE_STRING) {
		add_site(resolver, point, &ends, scope, sites);
		return true;
	}

	/*
	 * Older kernels forget a task's program before they say that it ends, so catch it sooner.
	 */
	add_site(resolver, point, &is_killed, scope, sites);

	size_t first = sites->count;

	if (!syscall_add_sites(resolver, "exit*", sites, error))
		return false;
	for (size_t i = first; i < sites->count; i++) {
		sites->items[i]->point = point_name(resolver, point);
		sites->items[i]->filter = filter_for(resolver, point, "1", scope);
		((struct syscall_site *)sites->items[i]->data)->is_plain = true;
	}
	return true;
}

static enum lookup variable(struct access *access, const char *name, const char *unit,
			    struct place *place)
{
	*place = (struct place){ .kind = PLACE_VALUE, .type = &type_long };
	if (access->site->data == &forks && streq(name, "__child"))
		place->operand = tracepoint_argument(access, 1);
	else if (access->site->data == &forks && streq(name, "__parent"))
		place->operand = tracepoint_argument(access, 0);
	else if (access->site->data == &is_killed && streq(name, "__signal"))
		place->operand = tracepoint_argument(access, 0);
	else if (access->site->data == &is_killed && streq(name, "__action"))
		place->operand = tracepoint_argument(access, 2);
	else
		return site_no_variable(access, name, unit, place);
	return LOOKUP_FOUND;
}

static bool attach(struct attachment *attachment, struct error *error)
{
	const struct event *event = attachment->sites[0]->data;

	return tracepoint_attach(attachment, event->tracepoint, 0, error);
}

const struct provider task_provider = {
	.forms = (const char *const[]){ "process{,(s),(n)}{,.thread}.{begin,end}", NULL },
	.resolve = resolve,
	.variable = variable,
	.attach = attach,
};
