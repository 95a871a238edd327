#include "provider/kernel/fentry.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "arch/registers.h"
#include "base/file.h"
#include "provider/code/code.h"
#include "provider/place/kernel_types.h"
#include "sys/kallsyms.h"

enum {
	/* Each function needs a program of its own, which the kernel must verify. */
	MOST_SITES = 7
};

struct census {
	struct map places;
	size_t count; /* of sites; more than that of places if some share one */
};

static struct census *census_of(struct resolver *resolver)
{
	struct census *census = resolver_state(resolver, "fentry", sizeof(*census), NULL);

	census->places.arena = resolver->arena;
	return census;
}

void fentry_note_site(struct resolver *resolver, const struct site *site)
{
	const struct code_probe *probe = code_probe_of(site);
	struct census *census = census_of(resolver);

	if (++census->count <= MOST_SITES)
		map_add_number(&census->places,
			       hash_number(probe->code->moment == MOMENT_RETURNED, probe->address));
}

/*
 * A kprobe runs with preemption off. A trampoline's program does not, and while one is preempted
 * the kernel skips it for all other tasks on that CPU.
 */
static bool kernel_may_preempt(void)
{
	AUTO_TEXT struct text modes = {};

	return !file_read("/sys/kernel/debug/sched/preempt", &modes, IGNORE_ERROR) ||
	       !(strstr(text_string(&modes), "(none)") ||
		 strstr(text_string(&modes), "(voluntary)"));
}

/* A trampoline is found by name, so that must mean this function alone. */
static const char *name_of(const struct code_probe *probe)
{
	struct kallsyms *kallsyms = kallsyms_running(IGNORE_ERROR);
	const struct kernel_symbol *symbol =
		kallsyms ? kallsyms_find(kallsyms, probe->code->function) : NULL;

	return symbol && !symbol->namesake && !symbol->module && symbol->address == probe->address ?
		       symbol->name :
		       NULL;
}

/* Returns the bit of the context's word. */
static u64 add_value(struct trampoline *trampoline, unsigned register_number, int argument,
		     bool is_narrow)
{
	u32 offset = machine_host()->registers[register_number].offset;

	trampoline->values[trampoline->count++] =
		(struct trampoline_value){ offset, argument, is_narrow };
	return 1ULL << offset / sizeof(u64);
}

/* Whether a trampoline at @site would pass all that the handler reads. */
static bool describe(const struct attachment *attachment, const struct site *site,
		     struct trampoline *trampoline)
{
	const struct machine *machine = machine_host();
	const struct code_probe *probe = code_probe_of(site);
	bool is_return = probe->code->moment == MOMENT_RETURNED;
	const char *name = is_return || probe->code->moment == MOMENT_ENTRY ? name_of(probe) : NULL;
	struct btf_file *btf = name ? kernel_btf(attachment->resolver, NULL, IGNORE_ERROR) : NULL;
	const struct type *prototype = btf ? btf_function(btf, name) : NULL;
	u64 missing = attachment->context_words;

	if (!prototype || site->hook != HOOK_KPROBE ||
	    type_members(prototype)->count > machine->argument_count)
		return false;
	*trampoline = (struct trampoline){ is_return ? HOOK_FEXIT : HOOK_FENTRY,
					   .function = btf_function_id(btf, name) };
	if (is_return)
		return !missing || !(missing & ~add_value(trampoline, machine->result, -1, false));
	for (size_t i = 0; i < type_members(prototype)->count; i++) {
		const struct type *type = type_strip(type_members(prototype)->items[i].type);
		u64 word = 1ULL << machine->registers[machine->arguments[i]].offset / sizeof(u64);

		if (type->kind == CTYPE_STRUCT || type->kind == CTYPE_UNION)
			break; /* it may take two registers */
		if (missing & word && type_size(type) >= sizeof(u32))
			missing &= ~add_value(trampoline, machine->arguments[i], (int)i,
					      type_size(type) == sizeof(u32));
	}
	return !missing;
}

static int attach_one(struct attachment *attachment, const struct site *site)
{
	struct trampoline trampoline;
	int program = describe(attachment, site, &trampoline) ?
			      attachment->trampoline_program(attachment, &trampoline) :
			      -1;

	return program < 0 ? -1 : bpf_raw_tracepoint_open(NULL, program);
}

bool fentry_attach(struct attachment *attachment)
{
	const struct census *census = census_of(attachment->resolver);
	int links[MOST_SITES];
	size_t count = 0;

	/* The kernel would not run a kprobe and a trampoline at one place in the script's order. */
	if (!attachment->trampoline_program || attachment->count > MOST_SITES ||
	    census->count > census->places.count || kernel_may_preempt())
		return false;
	while (count < attachment->count &&
	       (links[count] = attach_one(attachment, attachment->sites[count])) >= 0)
		count++;
	for (size_t i = 0; i < count; i++) {
		if (count < attachment->count) {
			close(links[i]);
			continue;
		}
		attachment->keep(attachment, links[i]);
		diag_verbose(2, "attached %s through a BPF trampoline",
			     attachment->sites[i]->point);
	}
	return count == attachment->count;
}
