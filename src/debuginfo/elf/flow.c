#include "debuginfo/elf/flow.h"

#include "base/search.h"

bool flow_instruction(struct object *object, u64 address, struct instruction *instruction)
{
	size_t available;
	const u8 *code = object_bytes(object, address, &available);

	return code && object_is_64_bit(object) &&
	       decode_instruction((int)object_machine(object), code, available, address,
				  instruction);
}

bool flow_first_instruction(struct object *object, u64 entry, struct instruction *first)
{
	return flow_instruction(object, entry, first) &&
	       (first->kind != INSTRUCTION_LANDING_PAD ||
		flow_instruction(object, entry + first->length, first));
}

ssize_t flow_find(const struct flow *flow, u64 address)
{
	size_t at = vec_partition_point(each, &flow->instructions, each->address < address);

	if (at == flow->instructions.count || flow->instructions.items[at].address != address)
		return -1;
	return (ssize_t)at;
}

static bool decode_range(struct object *object, const struct range *range, struct flow *flow,
			 struct arena *arena)
{
	struct instruction instruction;
	u64 at = range->start;

	for (; at < range->end && flow_instruction(object, at, &instruction);
	     at += instruction.length)
		vec_push_in(arena, &flow->instructions, instruction);
	return at == range->end;
}

const struct flow *flow_decode(struct object *object, const struct ranges *ranges,
			       struct arena *arena)
{
	struct flow *flow = arena_new(arena, struct flow);

	flow->resumes_after_traps = object_kind(object) != OBJECT_PROGRAM;
	vec_for_each(range, ranges) {
		if (!decode_range(object, range, flow, arena))
			return NULL;
	}
	if (!flow->instructions.count)
		return NULL;
	if (ranges->count > 1)
		vec_sort_by(&flow->instructions, address);
	flow->is_target = arena_array(arena, bool, flow->instructions.count);
	vec_for_each(instruction, &flow->instructions) {
		if (!instruction_has_target(instruction->kind) ||
		    instruction->kind == INSTRUCTION_CALL ||
		    !ranges_contain(ranges, instruction->target))
			continue;
		ssize_t target = flow_find(flow, instruction->target);

		if (target < 0)
			return NULL;
		flow->is_target[target] = true;
	}
	return flow;
}

bool flow_continues(const struct flow *flow, const struct instruction *instruction)
{
	switch (instruction->kind) {
	case INSTRUCTION_JUMP:
	case INSTRUCTION_INDIRECT_JUMP:
	case INSTRUCTION_RETURN:
		return false;
	case INSTRUCTION_TRAP:
		/* The one-byte trap is only ever padding. */
		return flow->resumes_after_traps && instruction->length > 1;
	default:
		return true;
	}
}

static bool leads_to_next(const struct flow *flow, size_t index)
{
	const struct instruction *instruction = &flow->instructions.items[index];

	return index + 1 < flow->instructions.count && flow_continues(flow, instruction) &&
	       instruction[1].address == instruction->address + instruction->length;
}

void flow_follow(const struct flow *flow, size_t from, const bool *stops, bool *reached)
{
	AUTO_VEC VEC(size_t) pending = {};

	vec_push(&pending, from);
	while (pending.count) {
		size_t index = pending.items[--pending.count];
		const struct instruction *instruction = &flow->instructions.items[index];
		bool branches = instruction->kind == INSTRUCTION_JUMP ||
				instruction->kind == INSTRUCTION_CONDITIONAL;
		const ssize_t successors[] = { leads_to_next(flow, index) ? (ssize_t)index + 1 : -1,
					       branches ? flow_find(flow, instruction->target) :
							  -1 };

		for (size_t i = 0; i < ARRAY_SIZE(successors); i++) {
			if (successors[i] < 0 || reached[successors[i]])
				continue;
			reached[successors[i]] = true;
			if (!stops[successors[i]])
				vec_push(&pending, successors[i]);
		}
	}
}

void flow_follow_all(const struct flow *flow, u64 entry, const bool *stops, bool *reached)
{
	bool is_led_to = false;

	for (size_t i = 0; i < flow->instructions.count; i++) {
		const struct instruction *instruction = &flow->instructions.items[i];
		bool is_orphan = !is_led_to && !flow->is_target[i] && instruction->address != entry;

		if (is_orphan &&
		    (instruction->kind == INSTRUCTION_NOP || instruction->kind == INSTRUCTION_TRAP))
			continue; /* padding */
		if ((is_orphan || instruction->address == entry) && !reached[i]) {
			reached[i] = true;
			if (!stops[i])
				flow_follow(flow, i, stops, reached);
		}
		is_led_to = leads_to_next(flow, i);
	}
}
