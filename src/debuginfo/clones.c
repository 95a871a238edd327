#include "debuginfo/clones.h"

enum {
	STEP_LIMIT = 32, /* instructions after a call */
	CHAIN_LIMIT = 4	 /* callers that only pass the result on */
};

static bool keeps_result(struct body *body, unsigned depth);

static unsigned use_of(struct object *object, const struct instruction *instruction)
{
	size_t available;
	const u8 *code = object_bytes(object, instruction->address, &available);

	return decode_register_use((int)object_machine(object), code, available, 0);
}

/* If the clone leaves the register alone, its callers may be keeping a value of their own there. */
static bool changes_register(struct body *body)
{
	const struct flow *flow = body_flow(body);

	for (size_t i = 0; flow && i < flow->instructions.count; i++) {
		const struct instruction *instruction = &flow->instructions.items[i];

		if (instruction_is_call(instruction->kind) ||
		    instruction->kind == INSTRUCTION_INDIRECT_JUMP ||
		    (instruction->kind == INSTRUCTION_JUMP &&
		     flow_find(flow, instruction->target) < 0) ||
		    use_of(body->object, instruction) & REGISTER_WRITTEN)
			return true;
	}
	return false;
}

static bool passes_on(struct body *caller, unsigned depth)
{
	Dwarf_Die die = caller->function->die;

	return dwarf_hasattr_integrate(&die, DW_AT_type) && keeps_result(caller, depth + 1);
}

static bool is_return(struct object *object, const struct instruction *instruction)
{
	/* A kernel returns by a jump to a thunk, which in a module has yet to be linked. */
	const struct object_symbol *thunk = object_kind(object) == OBJECT_KERNEL ?
						    object_symbol(object, "__x86_return_thunk") :
						    NULL;

	return instruction->kind == INSTRUCTION_RETURN ||
	       (instruction->kind == INSTRUCTION_JUMP && thunk &&
		instruction->target == thunk->address);
}

/* Follows the straight path from instruction number @at. */
static bool is_read_from(struct body *caller, ssize_t at, unsigned depth)
{
	const struct flow *flow = body_flow(caller);

	for (int steps = 0; steps < STEP_LIMIT && (size_t)at < flow->instructions.count; steps++) {
		const struct instruction *instruction = &flow->instructions.items[at];
		unsigned use = use_of(caller->object, instruction);

		if (use || instruction_is_call(instruction->kind))
			return use & REGISTER_READ;
		if (is_return(caller->object, instruction))
			return passes_on(caller, depth);
		if (instruction->kind == INSTRUCTION_JUMP)
			at = flow_find(flow, instruction->target);
		else
			at = flow_continues(flow, instruction) ? at + 1 : -1;
	}
	return false;
}

static bool reads_result(struct body *caller, u64 entry, unsigned depth)
{
	const struct flow *flow = body_flow(caller);

	for (size_t i = 0; flow && i < flow->instructions.count; i++) {
		const struct instruction *instruction = &flow->instructions.items[i];

		if (instruction->target == entry &&
		    (instruction->kind == INSTRUCTION_CALL ?
			     is_read_from(caller, (ssize_t)i + 1, depth) :
			     caller->function->entry != entry && passes_on(caller, depth)))
			return true;
	}
	return false;
}

static bool keeps_result(struct body *body, unsigned depth)
{
	if (!body->is_clone)
		return true;
	if (depth == CHAIN_LIMIT || !changes_register(body))
		return false;
	unit_find_functions(body->unit);
	vec_for_each(die, &body->unit->functions) {
		struct body *caller = body_of(body->object, die);

		if (caller && reads_result(caller, body->function->entry, depth))
			return true;
	}
	return false;
}

bool clone_keeps_result(struct body *body)
{
	return keeps_result(body, 0);
}
