#include "base/search.h"
#include "patch/plan/machine.h"

const struct patch_machine *patch_machine_find(int machine)
{
#ifdef HAVE_ZYDIS
	if (machine == EM_X86_64)
		return &patch_x86;
#endif
	return machine == EM_AARCH64 ? &patch_aarch64 : NULL;
}

static bool touches(const struct ranges *ranges, u64 address, u64 size)
{
	vec_for_each(range, ranges)
		if (address < range->end && range->start < address + size)
			return true;
	return false;
}

const char *patch_plan_obstacle(const struct patch_plan *plan, u64 address, u64 size)
{
	if (touches(&plan->code->sequences, address, size))
		return "it is in a restartable sequence";
	if (touches(&plan->reserved, address, size))
		return "a breakpoint is on it, or the process has changed it";
	return NULL;
}

bool patch_plan_is_target(const struct patch_plan *plan, u64 address)
{
	size_t at = vec_partition_point(each, &plan->targets, *each < address);

	return (at < plan->targets.count && plan->targets.items[at] == address) ||
	       patch_code_is_target(plan->code, address);
}

void patch_plan_reach(struct patch_plan *plan, u64 address)
{
	plan->reach.start = MIN(plan->reach.start, address);
	plan->reach.end = MAX(plan->reach.end, address);
}

static int compare_spots(const void *left, const void *right)
{
	const struct patch_spot *a = left, *b = right;

	return compare_u64(a->address, b->address) ?: compare_u64(a->order, b->order);
}

void patch_plan_make(struct patch_plan *plan)
{
	const struct patch_machine *machine = patch_machine_find(plan->code->machine);

	vec_sort(&plan->spots, compare_spots);
	vec_sort(&plan->targets, compare_u64_items);
	plan->regions.count = 0;
	plan->reach = (struct range){ UINT64_MAX, 0 };
	vec_for_each(spot, &plan->spots) {
		spot->before = 0;
		spot->refusal = machine ? NULL : "this build of spile cannot patch such code";
	}
	if (machine)
		machine->place(plan);
	vec_for_each(region, &plan->regions) {
		patch_plan_reach(plan, MIN(region->start, region->jump));
		patch_plan_reach(plan, MAX(region->end, region->jump));
	}
}

void patch_plan_free(struct patch_plan *plan)
{
	vec_free(&plan->spots);
	vec_free(&plan->targets);
	vec_free(&plan->reserved);
	vec_free(&plan->regions);
}
