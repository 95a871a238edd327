/*
 * Says once that traps have cost the target over a tenth of its CPU time. No counter has that time.
 * It is part of the target's system time, and at most what so many traps can take.
 */
#include <unistd.h>

#include "debuginfo/search/placement.h"
#include "provider/uprobe/uprobes.h"
#include "run/kernel/kernel.h"
#include "runtime/platform.h"
#include "sys/process.h"

enum {
	EMULATED_NS = 1200,
	STEPPED_NS = 12000,
	LEAST_TIME_NS = 40 * 1000 * 1000, /* the kernel counts in ticks */

	/* In /proc/PID/stat, each followed by the system time. */
	STAT_USER_TIME = 14,
	STAT_CHILDREN_USER_TIME = 16,
};

struct cpu_times {
	u64 user_ns, system_ns;
};

struct trap_watch {
	u64 each_ns; /* 0 if there is nothing more to watch for */
	struct cpu_times before;
};

static struct trap_watch *trap_watch(struct session *session)
{
	return session_state(session, traps_watch, sizeof(struct trap_watch));
}

static u64 read_time(int pid, int position)
{
	return (process_stat_field(pid, 0, STAT_USER_TIME + position) +
		process_stat_field(pid, 0, STAT_CHILDREN_USER_TIME + position)) *
	       (1000000000 / sysconf(_SC_CLK_TCK));
}

static struct cpu_times read_times(int pid)
{
	return (struct cpu_times){ read_time(pid, 0), read_time(pid, 1) };
}

static bool is_stepped(const struct site *site)
{
	const struct uprobe_placement *placement = site->data;
	u64 address;

	return site->pairing == PAIRING_CALLER ||
	       !object_address_of_offset(placement->object, placement->probe.offset, &address) ||
	       !placement_is_emulated(placement->object, address);
}

void traps_watch(struct session *session)
{
	struct trap_watch *watch = trap_watch(session);
	int target = session->options->resolver->target;

	if (!target || !session->options->suggests_in_process)
		return;
	vec_for_each(handler, &session->handlers) {
		if (first_site(handler)->trigger != TRIGGER_KERNEL ||
		    !is_uprobe(first_site(handler)->hook))
			continue;
		vec_for_each(site, &handler->compiled->sites)
			if (watch->each_ns != STEPPED_NS)
				watch->each_ns = is_stepped(*site) ? STEPPED_NS : EMULATED_NS;
	}
	if (watch->each_ns && !session->options->child)
		watch->before = read_times(target);
}

void traps_check(struct session *session)
{
	struct trap_watch *watch = trap_watch(session);
	u64 traps = 0;

	for (u64 i = 0; watch->each_ns && i <= SETTING(frame_mask); i++)
		traps +=
			((struct frame *)heap_at(SETTING(frames) + i * SETTING(frame_size)))->traps;
	if (traps * watch->each_ns < LEAST_TIME_NS)
		return;

	struct cpu_times now = read_times(session->options->resolver->target);

	if (now.system_ns <= watch->before.system_ns)
		return; /* it has gone */

	u64 system = now.system_ns - watch->before.system_ns;
	u64 all = system + now.user_ns - watch->before.user_ns;
	u64 cost = MIN(system, traps * watch->each_ns);

	if (cost < LEAST_TIME_NS || cost <= all / 10)
		return;
	watch->each_ns = 0;
	output_flush(&session->output);
	report_hint_to(session->diagnostics,
		       "the probes' traps have taken about %" PRIu64
		       "%% of the target's CPU time; --in-process needs none",
		       100 * cost / all);
}
