#include "provider/code/cheapen.h"

#include "arch/registers.h"
#include "base/search.h"
#include "provider/code/code.h"

static struct uprobe_placement *placement_of(const struct uprobe_use *use)
{
	return use->site->data;
}

static u64 offset_of(const struct uprobe_use *use)
{
	return placement_of(use)->probe.offset;
}

static bool share_file(const struct uprobe_use *a, const struct uprobe_use *b)
{
	return placement_of(a)->object == placement_of(b)->object;
}

static int by_place(const void *left, const void *right)
{
	return compare_u64((uintptr_t)placement_of(left)->object, (uintptr_t)placement_of(right)->object) ?:
		       compare_u64(offset_of(left), offset_of(right));
}

/* Adds what must not change under the handler. False if its probe cannot move at all. */
static bool add_reads(const struct uprobe_use *use, struct changes *reads)
{
	const struct machine *machine = machine_host();
	const struct code_probe *probe = code_probe_of(use->site);
	u64 context = use->context;

	if (!probe || probe->code->repeats.count || use->site->pairing == PAIRING_CALLER)
		return false;
	reads->memory |= use->memory;
	for (unsigned number = 0; number < machine->general_count; number++) {
		u64 word = 1ULL << machine->registers[number].offset / sizeof(u64);

		if (number != machine->pc && context & word) {
			reads->registers |= 1ULL << number;
			context &= ~word;
		}
	}
	return !context;
}

/* The probes from @first up to @end are on one instruction, and stay together. */
static void move_group(const struct uprobe_uses *uses, struct uprobe_use *first,
		       struct uprobe_use *end)
{
	u64 offset = offset_of(first), before = offset, after = INT64_MAX;
	struct changes reads = {};

	for (const struct uprobe_use *use = first; use < end; use++)
		if (!add_reads(use, &reads))
			return;
	if (first > uses->items && share_file(first - 1, first))
		before = offset - offset_of(first - 1);
	if (end < uses->items + uses->count && share_file(first, end))
		after = offset_of(end) - offset;

	s64 distance =
		placement_find_cheaper(code_probe_of(first->site)->code, reads, before, after);

	if (!distance)
		return;
	diag_verbose(2,
		     "%s moves by %+" PRId64 " bytes, to an instruction that the kernel emulates",
		     first->site->point, distance);
	for (struct uprobe_use *use = first; use < end; use++)
		placement_of(use)->probe.offset = offset + distance;
}

void code_cheapen(struct uprobe_uses *uses)
{
	struct uprobe_use *last = uses->items + uses->count;

	vec_sort(uses, by_place);
	for (struct uprobe_use *first = uses->items, *end = first; first < last; first = end) {
		while (end < last && !by_place(first, end))
			end++;
		move_group(uses, first, end);
	}
}
