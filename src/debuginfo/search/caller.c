#include "debuginfo/search/caller.h"

#include "arch/registers.h"
#include "debuginfo/code/function_code.h"
#include "debuginfo/search/placement.h"

enum {
	LONGEST_CALL = 8,
	CALL_OPCODE = 0xe8,
	INDIRECT_OPCODE = 0xff,
};

/* With no function to decode from its start, the bytes before @address must at least be a call. */
static bool may_follow_call(struct object *object, u64 address)
{
	size_t available;

	if (object_machine(object) == EM_AARCH64)
		return address % sizeof(u32) == 0;
	for (u64 length = 2; length <= LONGEST_CALL; length++) {
		const u8 *code = object_bytes(object, address - length, &available);

		if (code && available >= length &&
		    ((length == 5 && code[0] == CALL_OPCODE) ||
		     (code[0] == INDIRECT_OPCODE && (code[1] & 0x38) == 0x10)))
			return true;
	}
	return false;
}

/*
 * A signal trampoline's unwind entry begins one byte before its code. One that has no entry is not
 * accepted: unwinders recognise it by its instructions, so a breakpoint must not replace them.
 */
static bool is_signal_trampoline(struct object *object, u64 address)
{
	AUTO_FREE Dwarf_Frame *frame = object_frame(object, address);
	Dwarf_Addr start;
	bool is_signal = false;

	return frame && dwarf_frame_info(frame, &start, NULL, &is_signal) >= 0 && is_signal &&
	       address - start <= 1;
}

static bool leads_there(const struct instruction *instruction, u64 address, u64 returned)
{
	if (instruction_is_call(instruction->kind))
		return instruction->address + instruction->length == address;
	return instruction_has_target(instruction->kind) && instruction->target >= address &&
	       instruction->target <= returned;
}

bool caller_sites_find(struct object *object, u64 address, struct caller_sites *sites,
		       struct error *error)
{
	const struct machine *machine = machine_find(object_machine(object));
	CLEANUP(arena_free) struct arena arena = {};
	struct changes changes = {};

	*sites = (struct caller_sites){};
	if (is_signal_trampoline(object, address)) {
		sites->returned = address;
		return true;
	}

	struct function_code code = function_code_read_quickly(object, address - 1, &arena);

	if (code.flow && !ranges_contain(&code.ranges, address) &&
	    instruction_is_call(vec_last(&code.flow->instructions)->kind))
		return true;
	if (code.flow ? flow_find(code.flow, address) < 0 && ranges_contain(&code.ranges, address) :
			!may_follow_call(object, address))
		return fail(error, "no instruction is known to begin there");
	sites->returned = placement_advance(object, address, &changes);
	if (!sites->returned || (machine && changes.registers & (1ULL << machine->result |
								 1ULL << machine->second_result)))
		return fail(error, "a uprobe cannot be put on the instruction there");
	for (size_t i = 0; code.flow && i < code.flow->instructions.count; i++) {
		const struct instruction *instruction = &code.flow->instructions.items[i];

		if (leads_there(instruction, address, sites->returned) &&
		    placement_advance(object, instruction->address, &changes) ==
			    instruction->address)
			vec_push(&sites->before, instruction->address);
	}
	return true;
}
