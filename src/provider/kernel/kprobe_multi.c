#include "provider/kernel/kprobe_multi.h"

#include <bpf/libbpf.h>

#include "abi/stacks.h"
#include "arch/registers.h"
#include "debuginfo/search/obstacles.h"
#include "provider/code/code.h"
#include "provider/place/kernel_types.h"
#include "sys/kprobe.h"

enum {
	/* Below this many, it is as quick to attach functions one by one. */
	SMALLEST_BATCH = 8,

	/* How many calls can be waiting to return, where a link's functions share one pool. */
	FEWEST_PENDING = 1 << 14,
	MOST_PENDING = 1 << 19,
};

struct multi_link {
	int fd;
	const struct site *first;
	size_t count;
	u64 missed; /* when it was last asked */
};

struct multi_links {
	VEC(struct multi_link) all;
	struct traceable traceable;
	bool expects_returns;
	bool has_tried_stack, passes_stack;
};

/* Functions, with the index of each one's site. */
struct batch {
	struct attachment *attachment;
	int program;
	bool is_return;
	size_t smallest; /* that is worth a link */
	VEC(u64) addresses, indexes;
	bool *is_attached; /* for each site */
};

static void finish(void *state)
{
	struct multi_links *links = state;

	vec_for_each(link, &links->all)
		if (link->missed)
			diag_verbose(1,
				     "the kernel missed %" PRIu64
				     " hits among %zu functions, such as %s",
				     link->missed, link->count, link->first->point);
	vec_free(&links->all);
	traceable_free(&links->traceable);
}

static struct multi_links *links_of(struct resolver *resolver)
{
	return resolver_state(resolver, "kprobe_multi links", sizeof(struct multi_links), finish);
}

struct traceable *kprobe_multi_traceable(struct resolver *resolver)
{
	return &links_of(resolver)->traceable;
}

void kprobe_multi_expect_returns(struct resolver *resolver, size_t count)
{
	links_of(resolver)->expects_returns |= count >= SMALLEST_BATCH;
}

u64 kprobe_multi_count_missed(struct resolver *resolver)
{
	u64 total = 0;

	vec_for_each(link, &links_of(resolver)->all)
		total += link->missed = kprobe_count_misses(link->fd);
	return total;
}

/*
 * Until Linux 6.13, a link saves every register, and hooks returns as a kretprobe does. Since then
 * it saves only what a call or a return needs, and uses the function graph tracer's shadow stack.
 */
static bool uses_rethook(struct resolver *resolver)
{
	return kernel_has_member(resolver, "fprobe", "rethook");
}

bool kernel_counts_link_misses(struct resolver *resolver)
{
	return kernel_offset(resolver, "bpf_link_info", "kprobe_multi.missed", &(u32){ 0 });
}

static u64 context_word(unsigned number)
{
	return 1ULL << machine_host()->registers[number].offset / sizeof(u64);
}

/* The words of the context that every kernel fills in. The others may hold anything. */
static u64 passed_words(bool is_return)
{
	const struct machine *machine = machine_host();
	u64 words = context_word(machine->pc) | context_word(machine->frame_pointer) |
		    context_word(machine->result) | context_word(machine->second_result);

	if (is_return)
		return words;
	for (unsigned i = 0; i < machine->argument_count; i++)
		words |= context_word(machine->arguments[i]);
	if (machine->elf == EM_AARCH64)
		words |= context_word(UNWIND_ARM_RETURN);
	return words | context_word(machine->result_address) | context_word(machine->sp);
}

static bool passes_stack(struct resolver *resolver)
{
	struct multi_links *links = links_of(resolver);

	if (!links->has_tried_stack)
		links->passes_stack = kprobe_multi_passes_stack();
	links->has_tried_stack = true;
	return links->passes_stack;
}

static bool passes_enough(const struct attachment *attachment, bool is_return)
{
	const struct machine *machine = machine_host();
	u64 missing = attachment->context_words & ~passed_words(is_return);

	if (uses_rethook(attachment->resolver))
		return true;
	/* aarch64 unwinds from the frame pointer, and never passes a return's stack pointer. */
	if (machine->elf != EM_X86_64 || (!missing && !attachment->takes_kernel_stack))
		return !missing;
	return !(missing & ~context_word(machine->sp)) && passes_stack(attachment->resolver);
}

/*
 * With rethook, the kernel allows two pending calls for each CPU and each address, which a few
 * sleeping threads would use up. An address counts each time it is given, but is hooked once.
 */
static size_t count_with_repeats(const struct batch *batch, size_t first, size_t count)
{
	u64 pending = 0;

	if (!batch->is_return || !uses_rethook(batch->attachment->resolver))
		return count;
	for (size_t i = first; i < first + count; i++)
		pending +=
			code_probe_of(batch->attachment->sites[batch->indexes.items[i]])->instances;
	pending = MIN(MAX(pending, FEWEST_PENDING), MOST_PENDING);
	return MAX(count, pending / 2 / MAX(libbpf_num_possible_cpus(), 1) + 1);
}

static bool attach_link(const struct batch *batch, size_t first, size_t count)
{
	struct attachment *attachment = batch->attachment;
	size_t given = count_with_repeats(batch, first, count);
	AUTO_FREE u64 *addresses = xcalloc(given, sizeof(u64));
	AUTO_FREE u64 *cookies = xcalloc(given, sizeof(u64));

	for (size_t i = 0; count && i < given; i++) {
		addresses[i] = batch->addresses.items[first + i % count];
		cookies[i] = batch->indexes.items[first + i % count];
	}

	int link = kprobe_attach_multi(batch->program, addresses, cookies, given, batch->is_return);

	if (link < 0)
		return false;
	vec_push(&links_of(attachment->resolver)->all,
		 (struct multi_link){ link, attachment->sites[cookies[0]], count, 0 });
	for (size_t i = 0; i < count; i++)
		batch->is_attached[cookies[i]] = true;
	attachment->keep(attachment, link);
	diag_verbose(2, "attached %zu %s in one step", count,
		     batch->is_return ? "returns" : "entries");
	return true;
}

static void attach_by_halves(const struct batch *batch, size_t first, size_t count)
{
	if (count < batch->smallest || !batch->attachment->proceed(batch->attachment, 0) ||
	    attach_link(batch, first, count))
		return;
	attach_by_halves(batch, first, count / 2);
	attach_by_halves(batch, first + count / 2, count - count / 2);
}

static void drop_untraceable(struct batch *batch)
{
	struct traceable *traceable = kprobe_multi_traceable(batch->attachment->resolver);
	size_t kept = 0;

	if (!traceable_read(traceable))
		return;
	for (size_t i = 0; i < batch->indexes.count; i++) {
		batch->addresses.items[kept] = batch->addresses.items[i];
		batch->indexes.items[kept] = batch->indexes.items[i];
		kept += traceable_has(traceable, batch->addresses.items[i]);
	}
	batch->addresses.count = batch->indexes.count = kept;
}

/* A link is all or nothing, and the kernel does not say which function it has refused. */
static void attach_batch(struct batch *batch)
{
	if (attach_link(batch, 0, batch->indexes.count))
		return;
	drop_untraceable(batch);
	attach_by_halves(batch, 0, batch->indexes.count);
}

static bool is_candidate(const struct code_probe *probe, bool is_return)
{
	const struct code_site *code = probe->code;

	if (code->moment != (is_return ? MOMENT_RETURNED : MOMENT_ENTRY) || code->refusal ||
	    !probe->address)
		return false;
	/* It returns as another task. A kretprobe refuses it, but a link does not look. */
	if (is_return && streq(code->function, "__switch_to"))
		return false;
	return !code->object || obstacles_is_ftrace_entry(code);
}

static bool can_attach(struct batch *batch)
{
	struct attachment *attachment = batch->attachment;

	if (batch->program >= 0)
		return true;
	/* Returns can be missed for want of room, so only a link that counts them will do. */
	if ((batch->is_return && !kernel_counts_link_misses(attachment->resolver)) ||
	    !kprobe_has_multi() || !passes_enough(attachment, batch->is_return))
		return false;
	batch->program = attachment->program(attachment, HOOK_KPROBE_MULTI, IGNORE_ERROR);
	return batch->program >= 0;
}

/*
 * The kernel cannot unwind a call whose return is hooked both by the function graph tracer and then
 * by a kretprobe. So if some returns are to use that tracer, all do that can.
 */
static size_t smallest_batch(struct resolver *resolver, bool is_return)
{
	return is_return && links_of(resolver)->expects_returns && !uses_rethook(resolver) ?
		       1 :
		       SMALLEST_BATCH;
}

/* A link has one cookie for each address, so sites that share one go into different links. */
static void attach_kind(struct attachment *attachment, bool is_return, bool *is_attached)
{
	struct batch batch = { attachment, -1, is_return,
			       smallest_batch(attachment->resolver, is_return),
			       .is_attached = is_attached };
	AUTO_FREE bool *was_tried = xcalloc(attachment->count, sizeof(bool));

	for (;;) {
		CLEANUP(map_free) struct map taken = {};

		batch.addresses.count = batch.indexes.count = 0;
		for (size_t i = attachment->count; i--;) {
			const struct code_probe *probe = code_probe_of(attachment->sites[i]);

			if (was_tried[i] || !is_candidate(probe, is_return) ||
			    !map_add_number(&taken, probe->address))
				continue;
			was_tried[i] = true;
			vec_push(&batch.addresses, probe->address);
			vec_push(&batch.indexes, i);
		}
		if (batch.indexes.count < batch.smallest || !attachment->proceed(attachment, 0) ||
		    !can_attach(&batch))
			break;
		attach_batch(&batch);
	}
	vec_free(&batch.addresses);
	vec_free(&batch.indexes);
}

void kprobe_multi_attach(struct attachment *attachment, bool *is_attached)
{
	attach_kind(attachment, false, is_attached);
	attach_kind(attachment, true, is_attached);
}
