#include "provider/kernel/cpu_events.h"

#include <fcntl.h>
#include <unistd.h>

#include "provider/kernel/retraps.h"
#include "sys/hotplug.h"

struct cpu_link {
	int cpu, fd;
};

/* The events of one site. */
struct cpu_event {
	struct attachment *attachment;
	size_t index;
	struct perf_event_attr attr;
	const char *what;
	int program;
	VEC(struct cpu_link) links; /* the session owns their descriptors */
};

struct cpu_events {
	struct resolver *resolver;
	struct hotplug hotplug;
	VEC(struct cpu_event) all;
	u64 gaps;
};

static void destroy(void *state)
{
	hotplug_close(&((struct cpu_events *)state)->hotplug);
}

static int open_link(struct cpu_event *event, int cpu, struct error *error)
{
	AUTO_CLOSE int fd = perf_open(&event->attr, -1, cpu, event->what, error);

	return fd < 0 ? -1 : perf_attach(fd, event->program, event->index, error);
}

/* A new link takes the descriptor of the CPU's old one, so that the session's list stays right. */
static bool reopen(struct cpu_events *events, struct cpu_event *event, int cpu, struct error *error)
{
	int old = -1;

	vec_for_each(link, &event->links)
		old = link->cpu == cpu ? link->fd : old;
	/* This closes the old event first, since even a dead breakpoint keeps its register. */
	if (old >= 0)
		dup3(events->hotplug.clock, old, O_CLOEXEC);

	int fd = open_link(event, cpu, error);

	if (fd < 0)
		return perf_cpu_has_gone(cpu, error);
	if (old >= 0) {
		dup3(fd, old, O_CLOEXEC);
		close(fd);
	} else {
		vec_push_in(events->resolver->arena, &event->links, (struct cpu_link){ cpu, fd });
		event->attachment->keep(event->attachment, fd);
	}
	return true;
}

static void add_cpu(struct cpu_events *events, int cpu)
{
	struct diagnostics *diagnostics = events->resolver->diagnostics;
	bool has_breakpoints = false;
	struct error error;

	vec_for_each(event, &events->all) {
		has_breakpoints |= event->attr.type == PERF_TYPE_BREAKPOINT;
		if (!reopen(events, event, cpu, &error))
			report_loss_to(diagnostics, "cpus", ++events->gaps,
				       "CPU %d has come online, and its events are missed: %s", cpu,
				       error.text);
	}
	/* A moment without samples does not matter, but each hit of a breakpoint may. */
	if (has_breakpoints)
		report_loss_to(diagnostics, "cpus", ++events->gaps,
			       "CPU %d has come online, and ran for a moment without the hardware "
			       "breakpoints",
			       cpu);
	diag_verbose(1, "CPU %d has come online.", cpu);
}

static void add_new_cpus(void *data)
{
	struct cpu_events *events = data;
	AUTO_VEC struct cpus cpus = {};

	hotplug_take(&events->hotplug, &cpus);
	vec_for_each(cpu, &cpus)
		add_cpu(events, *cpu);
}

static struct cpu_events *start_watching(struct attachment *attachment)
{
	struct resolver *resolver = attachment->resolver;
	struct cpu_events *events =
		resolver_state(resolver, "CPU events", sizeof(*events), destroy);
	struct error error;

	if (events->resolver)
		return events;
	events->resolver = resolver;
	if (hotplug_open(&events->hotplug, &error))
		loop_watch(attachment->loop, events->hotplug.descriptor, add_new_cpus, events);
	else
		report_warning_to(resolver->diagnostics, "%s", error.text);
	return events;
}

bool cpu_events_attach(struct attachment *attachment, size_t index,
		       const struct perf_event_attr *attr, const char *what, struct error *error)
{
	struct arena *arena = attachment->resolver->arena;
	struct cpu_events *events = start_watching(attachment);
	struct cpu_event event = { attachment, index, *attr, what,
				   .program = attachment->program(attachment, HOOK_PERF_EVENT,
								  error) };
	AUTO_VEC struct cpus cpus = {};

	if (event.program >= 0 && attr->type == PERF_TYPE_BREAKPOINT)
		event.program = retraps_filter(attachment, event.program, error);

	bool attached = event.program >= 0 && perf_online_cpus(&cpus, error);

	event.attr.disabled = true;
	for (size_t i = 0; attached && i < cpus.count; i++) {
		struct cpu_link link = { cpus.items[i], open_link(&event, cpus.items[i], error) };

		if (link.fd >= 0)
			vec_push_in(arena, &event.links, link);
		else
			attached = perf_cpu_has_gone(link.cpu, error);
	}
	vec_for_each(link, &event.links) {
		if (attached)
			attachment->keep(attachment, link->fd);
		else
			close(link->fd);
	}
	if (attached)
		vec_push_in(arena, &events->all, event);
	return attached;
}
