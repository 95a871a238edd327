/* Probes that a perf event fires on every CPU: timer.profile, perf.* and kernel.data. */
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include "provider/code/locate.h"
#include "provider/kernel/cpu_events.h"
#include "provider/place/registers.h"
#include "provider/uprobe/uprobes.h"
#include "sys/kallsyms.h"

enum {
	SECOND_NS = 1000000000,
	DEFAULT_PERIOD = 1000000,  /* as in SystemTap */
	SHORTEST_CLOCK_NS = 10000, /* the kernel silently lengthens a shorter period */
};

/* Each list is in the order of the kernel's numbers. */
#define HARDWARE                                                                                   \
	"cpu_cycles,instructions,cache_references,cache_misses,branch_instructions,branch_misses," \
	"bus_cycles,stalled_cycles_frontend,stalled_cycles_backend,ref_cpu_cycles"
#define SOFTWARE                                                                                   \
	"cpu_clock,task_clock,page_faults,context_switches,cpu_migrations,page_faults_min,"        \
	"page_faults_maj,alignment_faults,emulation_faults"
#define CACHES "l1d,l1i,ll,dtlb,itlb,bpu,node"
#define CACHE_OPERATIONS "read,write,prefetch"
#define CACHE_RESULTS "access,miss"

#define OPTIONS "{,.sample(n),.hz(n)}{,.process,.process(s)}{,.counter(s)}"

static u64 position_in(const char *list, const char *name)
{
	u64 position = 0;

	while (strcspn(list, ",") != strlen(name) || !starts_with(list, name)) {
		list += strcspn(list, ",") + 1;
		position++;
	}
	return position;
}

static bool describe_profile(const struct point *point, struct perf_event_attr *attr,
			     struct error *error)
{
	const struct component *hz = point_find(point, "hz");
	s64 rate = hz ? hz->number : perf_tick_rate();

	if (rate <= 0 || rate > SECOND_NS / SHORTEST_CLOCK_NS)
		return fail(error, "the rate must be from 1 to %d", SECOND_NS / SHORTEST_CLOCK_NS);
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->sample_period = SECOND_NS / rate;
	return true;
}

static bool describe_event(const struct point *point, struct perf_event_attr *attr,
			   struct error *error)
{
	const struct component *parts = point->components.items;
	const struct component *rate = point_find(point, "hz") ?: point_find(point, "sample");

	if (point_find(point, "counter"))
		return fail(error,
			    ".counter and @perf are not supported: BPF cannot read a counter "
			    "that follows a process into its threads\n"
			    "count samples instead, with .sample(N).process");
	if (rate && rate->number <= 0)
		return fail(error, "the argument of .%s must be positive", rate->name);
	if (streq(parts[1].name, "type")) {
		if (parts[1].number != (u32)parts[1].number)
			return fail(error, "a perf event's type has 32 bits");
		attr->type = parts[1].number;
		attr->config = parts[2].number;
	} else if (streq(parts[1].name, "hw")) {
		attr->type = PERF_TYPE_HARDWARE;
		attr->config = position_in(HARDWARE, parts[2].name);
	} else if (streq(parts[1].name, "sw")) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = position_in(SOFTWARE, parts[2].name);
	} else {
		attr->type = PERF_TYPE_HW_CACHE;
		attr->config = position_in(CACHES, parts[2].name) |
			       position_in(CACHE_OPERATIONS, parts[3].name) << 8 |
			       position_in(CACHE_RESULTS, parts[4].name) << 16;
	}
	attr->freq = point_find(point, "hz") != NULL;
	attr->sample_period = rate ? rate->number : DEFAULT_PERIOD;
	return true;
}

static bool refuse_per_cpu(const char *name, struct error *error)
{
	return fail(error,
		    "each CPU has its own %s, and a watchpoint covers one address\n"
		    "give the address of one copy: &@per_cpu(@var(\"%s\"), CPU)",
		    name, name);
}

/* kallsyms has variables only with CONFIG_KALLSYMS_ALL. */
static bool find_watched(struct resolver *resolver, const char *name, u64 *address,
			 struct error *error)
{
	struct objects *objects = resolver_objects(resolver);
	struct kallsyms *kallsyms = objects_are_live(objects) ? kallsyms_running(error) : NULL;
	const struct kernel_symbol *listed = kallsyms ? kallsyms_find(kallsyms, name) : NULL;
	struct error absence;

	if (listed) {
		*address = listed->address;
		return !kallsyms_is_per_cpu(kallsyms, listed) || refuse_per_cpu(name, error);
	}

	struct object *kernel = objects_kernel(objects, &absence);
	const struct object_symbol *symbol = kernel ? object_symbol(kernel, name) : NULL;

	if (!symbol)
		return fail(error, "the kernel has no symbol %s%s%s", name, kernel ? "" : "\n",
			    kernel ? "" : absence.text);
	if (locate_is_per_cpu(kernel, symbol->address))
		return refuse_per_cpu(name, error);
	*address = symbol->address;
	return !objects_are_live(objects) ||
	       locate_in_kernel(resolver, kernel, symbol->address, address, error);
}

static bool describe_watchpoint(struct resolver *resolver, const struct point *point,
				struct perf_event_attr *attr, struct error *error)
{
	const struct component *data = point_find(point, "data");
	const struct component *length = point_find(point, "length");

	if (length && (length->number < 1 || length->number > HW_BREAKPOINT_LEN_8))
		return fail(error, "a watchpoint covers 1 to 8 bytes");
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_type = point_find(point, "rw") ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W;
	attr->bp_len = length ? round_up_to_power_of_two(length->number) : HW_BREAKPOINT_LEN_1;
	attr->sample_period = 1;

	u64 address = data->number;

	if (data->type == TYPE_STRING && !find_watched(resolver, data->string, &address, error))
		return false;
	if (address % attr->bp_len)
		return fail(error, "a watchpoint of %llu bytes must be aligned to as many",
			    attr->bp_len);
	attr->bp_addr = address;
	return true;
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	struct perf_event_attr *attr = arena_new(resolver->arena, struct perf_event_attr);
	const char *family = point->components.items[0].name;
	struct site_filter filter = {};
	const struct component *process = point_find(point, "process");

	if (!(streq(family, "timer") ? describe_profile(point, attr, error) :
	      streq(family, "perf")  ? describe_event(point, attr, error) :
				       describe_watchpoint(resolver, point, attr, error)))
		return false;
	if (process && process->type == TYPE_UNKNOWN && !resolver->command && !resolver->target)
		return fail(error, ".process needs a path here, or else -c or -x");
	if (process && !process_scope(resolver, point, &filter, error))
		return false;

	struct site *site =
		site_add(resolver, sites, &sampling_provider, point_name(resolver, point));

	site->hook = HOOK_PERF_EVENT;
	site->sharing = SHARING_COOKIE;
	site->filter = filter;
	site->data = attr;
	return true;
}

static bool attach(struct attachment *attachment, struct error *error)
{
	for (size_t i = 0; i < attachment->count; i++)
		if (!cpu_events_attach(attachment, i, attachment->sites[i]->data,
				       attachment->sites[i]->point, error))
			return false;
	return true;
}

const struct provider sampling_provider = {
	.forms =
		(const char *const[]){
			"timer.profile{,.tick,.freq.hz(n)}",
			"perf.type(n).config(n)" OPTIONS,
			"perf.hw.{" HARDWARE "}" OPTIONS,
			"perf.sw.{" SOFTWARE "}" OPTIONS,
			"perf.hw_cache.{" CACHES "}.{" CACHE_OPERATIONS "}.{" CACHE_RESULTS
			"}" OPTIONS,
			"kernel.data{(n),(s)}{,.length(n)}.{write,rw}",
			NULL,
		},
	.mechanism = "perf_event",
	.resolve = resolve,
	.hidden = registers_hidden,
	.attach = attach,
};
