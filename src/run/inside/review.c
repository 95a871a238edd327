/* Decides which sites can have their handlers inside the process. The rest go to the kernel. */
#include "agent/library.h"
#include "arch/registers.h"
#include "patch/patch.h"
#include "provider/uprobe/uprobes.h"
#include "run/inside/inside.h"

enum {
	/* A patch changes no bytes that are further from its site. */
	PATCH_REACH = 512
};

#define READS_KERNEL "it reads the kernel's memory"

static bool has_space(const struct ir_instruction *call, int index, enum address_space space)
{
	return ir_is_constant(call->operands[index]) && call->operands[index].value == space;
}

static const char *review_routine(const struct ir_instruction *call, bool *is_known)
{
	const char *name = routines[call->number].name;

	switch (call->number) {
	case RT_read_string:
	case RT_read_memory:
	case RT_read_bytes:
		return has_space(call, 1, SPACE_KERNEL) ? READS_KERNEL : NULL;
	case RT_stack_of:
	case RT_stack_parse:
		return has_space(call, 1, SPACE_KERNEL) ? "it names the kernel's addresses" : NULL;
	default:
		is_known[call->number] = is_known[call->number] ||
					 agent_library_find("agent_", name) ||
					 agent_library_find("rt_", name);
		return is_known[call->number] ? NULL : READS_KERNEL;
	}
}

const char *review_code(const struct ir_handler *code)
{
	bool is_known[ROUTINE_COUNT] = {};

	ir_for_each_instruction(instruction, code) {
		const char *refusal = instruction->opcode == IR_ROUTINE ?
					      review_routine(instruction, is_known) :
					      NULL;

		if (refusal || instruction->opcode == IR_READ_KERNEL)
			return refusal ?: READS_KERNEL;
	}
	return NULL;
}

static bool is_on_code(const struct site *site)
{
	return site->trigger == TRIGGER_KERNEL && is_uprobe(site->hook);
}

struct placements VEC_OF(const struct uprobe_placement *);

/* Every instruction that may get a probe for the sake of @site, other than in its callers. */
static void list_placements(const struct site *site, struct placements *placements)
{
	if (site->pairing != PAIRING_CALLER)
		vec_push(placements, site->data);
	vec_for_each(repeat, &site->repeats)
		vec_push(placements, (*repeat)->data);
	if (site->entry)
		list_placements(site->entry, placements);
}

static const char *review_site(struct resolver *resolver, const struct site *site)
{
	AUTO_VEC struct placements placements = {};
	struct error error;

	if (!resolver->target)
		return "there is no target; give -c or -x";
	if (site->filter.pid && site->filter.pid != resolver->target)
		return "that process is not the target";
	list_placements(site, &placements);
	vec_for_each(item, &placements) {
		struct object *object = (*item)->object;

		if (!object_is_64_bit(object) || object_machine(object) != machine_host()->elf)
			return "it is not a 64-bit program of this machine";
		if (!patch_check(object, (*item)->probe.offset, &error))
			return arena_printf(resolver->arena, "no jump can be put there: %s",
					    error.text);
	}
	return NULL;
}

static void review_alone(struct resolver *resolver, struct candidate *candidate)
{
	const char *refusal = NULL;

	vec_for_each(code, &candidate->code)
		refusal = refusal ?: review_code(*code);
	vec_for_each(site, &candidate->sites)
		site->refusal = refusal			       ?:
					is_on_code(site->site) ? review_site(resolver, site->site) :
								 NULL;
}

/* What the kernel's handlers have, and those inside therefore cannot. */
struct kernel_claims {
	struct map sites; /* that have been noted */
	struct map locks;
	struct map code; /* stretches of PATCH_REACH bytes that have a uprobe */
	bool probes_callers;
};

static u64 stretch_of(const struct uprobe_placement *placement, s64 distance)
{
	return hash_number((uintptr_t)placement->object,
			   placement->probe.offset / PATCH_REACH + distance);
}

static void note_claims(struct kernel_claims *claims, const struct candidate *candidate,
			const struct site *site)
{
	AUTO_VEC struct placements placements = {};

	if (candidate->lock)
		map_add_number(&claims->locks, candidate->lock);
	if (!is_on_code(site))
		return;
	claims->probes_callers |= site->pairing == PAIRING_CALLER;
	list_placements(site, &placements);
	vec_for_each(placement, &placements) {
		void **known = map_put_number(&claims->code, stretch_of(*placement, 0));

		*known = *known ?: arena_new(claims->code.arena, struct placements);
		vec_push_in(claims->code.arena, (struct placements *)*known, *placement);
	}
}

static bool fits_beside_uprobes(const struct kernel_claims *claims,
				const struct uprobe_placement *placement)
{
	AUTO_VEC VEC(u64) offsets = {};

	for (s64 distance = -1; distance <= 1; distance++) {
		const struct placements *near =
			map_get_number(&claims->code, stretch_of(placement, distance));

		for (size_t i = 0; near && i < near->count; i++)
			vec_push(&offsets, near->items[i]->probe.offset);
	}
	return !offsets.count || patch_check_beside(placement->object, placement->probe.offset,
						    offsets.items, offsets.count, IGNORE_ERROR);
}

/* A uprobe in the bytes of a jump would break the program, and one in a caller can go anywhere. */
static const char *find_conflict(const struct kernel_claims *claims,
				 const struct candidate *candidate, const struct site *site)
{
	AUTO_VEC struct placements placements = {};

	if (candidate->lock && map_get_number(&claims->locks, candidate->lock))
		return "it reads and writes globals together with a handler in the kernel";
	if (!is_on_code(site))
		return NULL;
	if (claims->probes_callers)
		return "a handler in the kernel puts its probes in callers, where a jump may be";
	if (site->pairing == PAIRING_CALLER && claims->code.count)
		return "it puts its probes in callers, where a handler in the kernel may have one";
	list_placements(site, &placements);
	vec_for_each(placement, &placements)
		if (!fits_beside_uprobes(claims, *placement))
			return "a handler in the kernel has a probe in the same bytes";
	return NULL;
}

/* Returns whether the kernel has gained a site, which may take others with it. */
static bool settle_conflicts(struct kernel_claims *claims, struct candidate *candidate)
{
	bool has_grown = false;

	vec_for_each(site, &candidate->sites) {
		if (candidate->executor == &inside_executor && !site->refusal)
			site->refusal = find_conflict(claims, candidate, site->site);
		if ((candidate->executor != &inside_executor || site->refusal) &&
		    map_add_number(&claims->sites, (uintptr_t)site)) {
			note_claims(claims, candidate, site->site);
			has_grown = true;
		}
	}
	return has_grown;
}

void review_candidates(struct resolver *resolver, struct candidate *candidates, size_t count)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct kernel_claims claims = { .sites.arena = &arena,
					.locks.arena = &arena,
					.code.arena = &arena };

	for (size_t i = 0; i < count; i++)
		if (candidates[i].executor == &inside_executor)
			review_alone(resolver, &candidates[i]);
	for (bool has_grown = !resolver->lacks_privilege; has_grown;) {
		has_grown = false;
		for (size_t i = 0; i < count; i++)
			if (candidates[i].executor->is_concurrent)
				has_grown |= settle_conflicts(&claims, &candidates[i]);
	}
}
