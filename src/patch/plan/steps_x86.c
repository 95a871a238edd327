#include "patch/plan/steps_x86.h"

#include "arch/relocate_x86.h"
#include "base/search.h"

static bool decode_at(const struct patch_code *code, u64 address, struct x86_instruction *decoded)
{
	size_t available;
	const u8 *bytes = patch_code_bytes(code, address, &available);

	return bytes && x86_decode(decoded, bytes, available, address);
}

static bool continues(const struct patch_step *step)
{
	enum instruction_kind kind = step->instruction.kind;

	/* A program may go on after int3, but not after ud2. */
	return !step->is_padding && kind != INSTRUCTION_JUMP && kind != INSTRUCTION_INDIRECT_JUMP &&
	       kind != INSTRUCTION_RETURN &&
	       (kind != INSTRUCTION_TRAP || step->instruction.length == 1);
}

static bool is_filler(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_NOP ||
	       (instruction->kind == INSTRUCTION_TRAP && instruction->length == 1);
}

static struct patch_step make_step(const struct patch_plan *plan,
				   const struct x86_instruction *decoded)
{
	const struct instruction *basic = &decoded->basic;

	return (struct patch_step){
		.instruction = *basic,
		.end = x86_next(decoded),
		.obstacle = x86_can_relocate(decoded) ?
				    patch_plan_obstacle(plan, basic->address, basic->length) :
				    "its instruction cannot be moved",
		.is_entry = patch_plan_is_target(plan, basic->address),
	};
}

/* The step that holds @address, or NULL. */
static struct patch_step *find_step(const struct patch_steps *steps, u64 address)
{
	size_t at = vec_partition_point(each, &steps->all, each->end <= address);

	if (at == steps->all.count || steps->all.items[at].instruction.address > address)
		return NULL;
	return &steps->all.items[at];
}

static void note_branch(struct patch_steps *steps, u64 target, bool can_redirect)
{
	struct patch_step *step = find_step(steps, target);

	if (step && step->instruction.address != target)
		step->obstacle = "a branch leads into the middle of its instruction";
	else if (step && can_redirect)
		step->is_target = true;
	else if (step)
		step->is_entry = true;
}

/* For code that cannot be decoded: takes each byte for the opcode of a short branch. */
static void guess_short_branches(const struct patch_code *code, struct range range,
				 struct patch_addresses *targets, struct arena *arena)
{
	for (u64 at = range.start; at < range.end; at++) {
		size_t available;
		const u8 *bytes = patch_code_bytes(code, at, &available);

		if (available >= 2 &&
		    (bytes[0] == 0xeb || (bytes[0] & 0xf0) == 0x70 || (bytes[0] & 0xfc) == 0xe0))
			vec_push_in(arena, targets, at + 2 + (s8)bytes[1]);
	}
}

/* Where the short branches that leave @function go. */
static const struct patch_addresses *short_exits(struct patch_steps_cache *cache,
						 const struct patch_function *function)
{
	struct patch_addresses *targets = map_get_number(&cache->branches, function->start);
	const struct patch_code *code = cache->plan->code;
	struct x86_instruction decoded;
	u64 at = function->start;

	if (targets)
		return targets;
	targets = arena_new(&cache->arena, struct patch_addresses);
	for (; at < function->end && decode_at(code, at, &decoded); at = x86_next(&decoded))
		if (instruction_has_target(decoded.basic.kind) &&
		    decoded.basic.length < X86_JUMP_SIZE &&
		    (decoded.basic.target < function->start ||
		     decoded.basic.target >= function->end))
			vec_push_in(&cache->arena, targets, decoded.basic.target);
	if (at != function->end)
		guess_short_branches(code, (struct range){ function->start, function->end },
				     targets, &cache->arena);
	return *map_put_number(&cache->branches, function->start) = targets;
}

/* The whole file's targets leave out short branches, which can only come from close by. */
static void note_neighbours(struct patch_steps_cache *cache, struct patch_steps *steps)
{
	const struct patch_code *code = cache->plan->code;
	const u64 margin = X86_SHORT_REACH + INSTRUCTION_MAX_LENGTH;
	u64 start = steps->function->start, end = vec_last(&steps->all)->end + margin;
	struct patch_addresses guessed = {};

	for (u64 at = start - MIN(start, margin); at < end;) {
		size_t index = vec_partition_point(each, &code->functions, each->end <= at);
		const struct patch_function *next =
			index < code->functions.count ? &code->functions.items[index] : NULL;

		guess_short_branches(code, (struct range){ at, next ? MIN(next->start, end) : end },
				     &guessed, &cache->arena);
		if (!next || next->start >= end)
			break;

		const struct patch_addresses *exits =
			next == steps->function ? &guessed : short_exits(cache, next);

		vec_for_each(target, exits)
			note_branch(steps, *target, false);
		at = next->end;
	}
	vec_for_each(target, &guessed)
		note_branch(steps, *target, false);
}

/* Joins fillers that nothing leads to into padding, and finds the entries that the flow implies. */
static void find_padding(const struct patch_plan *plan, struct patch_steps *steps)
{
	size_t count = 1;

	for (size_t i = 1; i < steps->all.count; i++) {
		struct patch_step step = steps->all.items[i], *last = &steps->all.items[count - 1];
		u64 start = step.instruction.address;
		bool is_orphan = !continues(last) && !step.is_target && !step.is_entry;

		step.is_padding = is_orphan && is_filler(&step.instruction) &&
				  !patch_plan_obstacle(plan, start, step.end - start);
		if (step.is_padding && last->is_padding) {
			last->end = last->free.end = step.end;
			continue;
		}
		if (step.is_padding)
			step = (struct patch_step){ .instruction.address = start,
						    .end = step.end,
						    .is_padding = true,
						    .free = { start, step.end } };
		else if (is_orphan || instruction_is_call(last->instruction.kind))
			step.is_entry = true; /* by a computed jump, or a return */
		steps->all.items[count++] = step;
	}
	steps->all.count = count;
}

static bool decode_function(struct patch_steps_cache *cache, struct patch_steps *steps)
{
	const struct patch_function *function = steps->function;
	const struct patch_code *code = cache->plan->code;
	const struct patch_section *section = patch_code_section(code, function->start);
	u64 limit = section->end, at = function->start;
	struct x86_instruction decoded;

	if (function != vec_last(&code->functions))
		limit = MIN(limit, function[1].start);
	for (; at < limit && decode_at(code, at, &decoded); at = x86_next(&decoded)) {
		if (at < function->end ? x86_next(&decoded) > function->end :
					 !is_filler(&decoded.basic) || x86_next(&decoded) > limit)
			break;
		vec_push_in(&cache->arena, &steps->all, make_step(cache->plan, &decoded));
	}
	return at >= function->end && steps->all.count;
}

struct patch_steps *patch_steps_of(struct patch_steps_cache *cache,
				   const struct patch_function *function)
{
	struct patch_steps *steps = map_get_number(&cache->functions, function->start);

	if (steps)
		return steps;
	steps = arena_new(&cache->arena, struct patch_steps);
	*steps = (struct patch_steps){ .function = function, .is_go = function->is_go };
	*map_put_number(&cache->functions, function->start) = steps;
	if (function->is_opaque || !decode_function(cache, steps)) {
		steps->all.count = 0;
		return steps;
	}
	vec_for_each(step, &steps->all)
		if (instruction_has_target(step->instruction.kind))
			note_branch(steps, step->instruction.target,
				    step->instruction.kind != INSTRUCTION_CALL && !step->obstacle);
	note_neighbours(cache, steps);
	find_padding(cache->plan, steps);
	return steps;
}

struct patch_step *patch_steps_at(struct patch_steps_cache *cache, u64 address,
				  struct patch_steps **steps)
{
	const struct patch_function *function = patch_code_function(cache->plan->code, address);
	struct x86_instruction decoded;

	*steps = function ? patch_steps_of(cache, function) : NULL;
	if (!*steps || !(*steps)->all.count)
		*steps = map_get_number(&cache->singles, address);
	if (!*steps && decode_at(cache->plan->code, address, &decoded)) {
		*steps = arena_new(&cache->arena, struct patch_steps);
		(*steps)->is_go = function && function->is_go;
		vec_push_in(&cache->arena, &(*steps)->all, make_step(cache->plan, &decoded));
		*map_put_number(&cache->singles, address) = *steps;
	}

	struct patch_step *step = *steps ? find_step(*steps, address) : NULL;

	return step && (step->is_padding || step->instruction.address == address) ? step : NULL;
}

void patch_steps_free(struct patch_steps_cache *cache)
{
	map_free(&cache->functions);
	map_free(&cache->singles);
	map_free(&cache->branches);
	arena_free(&cache->arena);
}
