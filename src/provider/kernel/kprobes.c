#include "provider/kernel/kprobes.h"

#include <sys/stat.h>
#include <unistd.h>

#include "provider/code/code.h"
#include "provider/kernel/cpu_events.h"
#include "provider/kernel/fentry.h"
#include "provider/kernel/kprobe_multi.h"
#include "sys/kprobe.h"
#include "sys/perf.h"

enum {
	/* Each pending return takes about 100 bytes, set aside in advance. */
	INSTANCE_BUDGET = 1 << 19,
	FEWEST_INSTANCES = 256,

	/* To remove this many kprobes takes the kernel some seconds. */
	SLOW_TO_REMOVE = 100,
};

/* A link. Newer kernels count the hits that its kprobes miss. */
struct counted_link {
	int fd;
	const struct site *site;
};

/* A module that is probed by address. If it is reloaded, its probes are not restored. */
struct probed_module {
	const char *name;
	u64 identity;
};

/* The session's tracefs events, with the site of each, and its other kprobes. */
struct kprobes {
	struct diagnostics *diagnostics;
	struct kprobe_events events;
	VEC(const struct site *) sites;
	VEC(struct counted_link) links;
	VEC(struct probed_module) modules;
	u64 reloads;
	size_t attached;   /* one at a time */
	struct map misses; /* by site, when they were last counted */
};

static void finish(void *state)
{
	struct kprobes *kprobes = state;

	map_for_each(entry, &kprobes->misses)
		diag_verbose(1, "the kernel missed %s %zu times",
			     ((const struct site *)entry->number)->point, (size_t)entry->value);
	if (kprobes->attached >= SLOW_TO_REMOVE)
		report_hint_to(kprobes->diagnostics,
			       "the kernel removes %zu kprobes one at a time, which goes on after "
			       "spile exits; their handlers have stopped",
			       kprobes->attached);
	kprobe_events_finish(&kprobes->events);
	vec_free(&kprobes->sites);
	vec_free(&kprobes->links);
	vec_free(&kprobes->modules);
	map_free(&kprobes->misses);
}

static struct kprobes *kprobes_of(struct resolver *resolver)
{
	struct kprobes *kprobes =
		resolver_state(resolver, "kprobe events", sizeof(struct kprobes), finish);

	kprobes->diagnostics = resolver->diagnostics;
	return kprobes;
}

static u64 note_misses(struct kprobes *kprobes, const struct site *site, u64 count)
{
	if (count)
		*map_put_number(&kprobes->misses, (uintptr_t)site) = (void *)count;
	return count;
}

/* It differs each time that the module is loaded, and is 0 while it is not. */
static u64 identify_module(const char *name)
{
	AUTO_FREE char *path = xasprintf("/sys/module/%s/initstate", name);
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

static void note_module(struct kprobes *kprobes, const char *name)
{
	vec_for_each(module, &kprobes->modules)
		if (streq(module->name, name))
			return;
	vec_push(&kprobes->modules, (struct probed_module){ name, identify_module(name) });
}

static void report_reloads(struct resolver *resolver, struct kprobes *kprobes)
{
	vec_for_each(module, &kprobes->modules) {
		u64 identity = module->identity ? identify_module(module->name) : 0;

		if (!identity || identity == module->identity)
			continue;
		module->identity = 0;
		report_loss_to(resolver->diagnostics, "modules", ++kprobes->reloads,
			       "module %s has been loaded again, and its probes ended when it was "
			       "unloaded",
			       module->name);
	}
}

u64 kprobes_count_missed(struct resolver *resolver)
{
	struct kprobes *kprobes = kprobes_of(resolver);
	AUTO_FREE u64 *misses = xcalloc(kprobes->events.count + 1, sizeof(*misses));
	u64 total = kprobe_multi_count_missed(resolver);

	report_reloads(resolver, kprobes);
	kprobe_events_count_misses(&kprobes->events, misses);
	for (size_t i = 0; i < kprobes->events.count; i++)
		total += note_misses(kprobes, kprobes->sites.items[i], misses[i]);
	vec_for_each(link, &kprobes->links)
		total += note_misses(kprobes, link->site, kprobe_count_misses(link->fd));
	return total;
}

static int count_link(struct attachment *attachment, size_t index, int link)
{
	if (link >= 0)
		vec_push(&kprobes_of(attachment->resolver)->links,
			 (struct counted_link){ link, attachment->sites[index] });
	return link;
}

/* Names the place as MODULE:SYMBOL+OFFSET, by a symbol whose name is unique in the module. */
static char *place_in_module(const struct code_site *code)
{
	const struct object_section *section = object_section_at(code->object, code->address);
	const struct object_symbol *best = NULL;
	CLEANUP(map_free) struct map counts = {};
	size_t count;
	const struct object_symbol *symbols = object_symbols(code->object, &count);

	for (size_t i = 0; i < count; i++) {
		void **seen = map_put(&counts, symbols[i].name);

		*seen = *seen ? &counts : (void *)&symbols[i];
	}
	for (const struct object_symbol *symbol = symbols; symbol < symbols + count; symbol++)
		if (symbol->kind == OBJECT_SYMBOL_FUNCTION && symbol->address >= section->address &&
		    symbol->address <= code->address && map_get(&counts, symbol->name) == symbol &&
		    (!best || symbol->address > best->address))
			best = symbol;
	return best ? xasprintf("%s:%s+%" PRIu64, object_name(code->object), best->name,
				code->address - best->address) :
		      NULL;
}

static int attach_event(struct attachment *attachment, size_t index, int program,
			struct error *error)
{
	const struct site *site = attachment->sites[index];
	const struct code_probe *probe = code_probe_of(site);
	struct kprobes *kprobes = kprobes_of(attachment->resolver);
	AUTO_FREE char *place = probe->address ? xasprintf("%#" PRIx64, probe->address) :
						 place_in_module(probe->code);
	size_t share = MAX(INSTANCE_BUDGET / probe->tally->sites, FEWEST_INSTANCES);
	unsigned instances = MIN(MAX(probe->instances, share), KPROBE_INSTANCE_LIMIT);

	if (!place)
		return fail_with(-1, error, 0, "no symbol before it has a name of its own");
	kprobes->sites.count = kprobes->events.count;
	vec_push(&kprobes->sites, site);
	return kprobe_events_attach(&kprobes->events, program, place,
				    probe->code->moment == MOMENT_RETURNED ? instances : 0, index,
				    error);
}

static bool attach_breakpoint(struct attachment *attachment, size_t index, struct error *error)
{
	struct perf_event_attr attr =
		kprobe_breakpoint(code_probe_of(attachment->sites[index])->address);

	return cpu_events_attach(attachment, index, &attr, "a hardware breakpoint", error);
}

/* The kernel gives only an errno. */
static const char *explain_refusal(const struct code_probe *probe, int code)
{
	switch (code) {
	case EINVAL:
		return probe->code->object ?
			       "the kernel refuses a kprobe on that instruction" :
			       "the kernel refuses kprobes there: the function is marked notrace, "
			       "or is one that probes themselves depend on";
	case EILSEQ:
		return "the kernel finds no instruction that begins there";
	case EBUSY:
		return "the kernel is patching that instruction for another purpose";
	case ENOENT:
		return "that code is no longer in the kernel";
	default:
		return NULL;
	}
}

/* Before Linux 6.7, missed hits are counted only for events in tracefs, which root defines. */
static bool needs_event(struct resolver *resolver, const struct code_probe *probe)
{
	return !probe->address || probe->code->moment == MOMENT_RETURNED ||
	       (!geteuid() && !kernel_counts_link_misses(resolver));
}

static bool attach_site(struct attachment *attachment, size_t index, int program,
			struct error *error)
{
	const struct code_probe *probe = code_probe_of(attachment->sites[index]);
	const struct code_site *code = probe->code;

	if (attachment->sites[index]->hook == HOOK_PERF_EVENT) {
		if (attach_breakpoint(attachment, index, error))
			return true;
		error_set(error, 0, "%s; and %s", code->refusal, error->text);
		return false;
	}

	int link = needs_event(attachment->resolver, probe) ?
			   attach_event(attachment, index, program, error) :
			   count_link(attachment, index,
				      kprobe_attach(program, probe->address, index, error));

	kprobes_of(attachment->resolver)->attached += link >= 0;
	if (link >= 0)
		attachment->keep(attachment, link);
	else if (explain_refusal(probe, error->code))
		error_set(error, 0, "%s", explain_refusal(probe, error->code));
	return link >= 0;
}

bool kprobes_attach(struct attachment *attachment, struct error *error)
{
	struct objects *objects = resolver_objects(attachment->resolver);
	struct error first = {};
	size_t refused = 0;

	if (!objects_are_live(objects))
		return fail(error, "kernel %s is not the one that is running",
			    objects_release(objects));
	if (!kprobe_is_supported(error))
		return false;
	code_warn_of_inexact(attachment);
	if (fentry_attach(attachment))
		return true;

	AUTO_FREE bool *is_attached = xcalloc(attachment->count, sizeof(bool));

	for (size_t i = 0; i < attachment->count; i++) {
		const struct code_probe *probe = code_probe_of(attachment->sites[i]);

		if (probe->address && !streq(probe->module, "kernel"))
			note_module(kprobes_of(attachment->resolver), probe->module);
	}
	kprobe_multi_attach(attachment, is_attached);
	/* Backwards, because the kernel runs the newest first, and lines can share an address. */
	for (size_t i = attachment->count; i--;) {
		const struct site *site = attachment->sites[i];
		struct code_tally *tally = code_probe_of(site)->tally;

		if (!attachment->proceed(attachment, attachment->count - 1 - i))
			return true;
		if (is_attached[i])
			continue;

		int program = attachment->program(attachment, site->hook, error);

		if (program < 0)
			return false;
		if (attach_site(attachment, i, program, error))
			continue;
		if (error->code == EPERM || error->code == EACCES || error->code == EMFILE ||
		    ++tally->refused >= tally->sites)
			return fail(error, "cannot probe %s: %s", site->point, error->text);
		diag_verbose(1, "skipped %s: %s", site->point, error->text);
		error_set(&first, 0, "%s: %s", site->point, error->text);
		refused++;
	}
	if (refused)
		sites_report_skipped(attachment->resolver, refused, attachment->count, first.text);
	return true;
}
