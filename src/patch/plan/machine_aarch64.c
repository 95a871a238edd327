/* A jump is as long as any instruction here, so each region is one instruction. */
#include "arch/relocate_aarch64.h"
#include "patch/plan/machine.h"
#include "patch/plan/record.h"

enum {
	EXCLUSIVE_RUN_LIMIT = 32, /* instructions */
	LOOP_LIMIT = 16 << 10,
};

static bool fetch(const struct patch_code *code, u64 address, u32 *word,
		  struct instruction *instruction)
{
	size_t available;
	const u8 *bytes = patch_code_bytes(code, address, &available);

	if (available < sizeof(*word) || address % sizeof(*word))
		return false;
	memcpy(word, bytes, sizeof(*word));
	return decode_instruction(EM_AARCH64, bytes, available, address, instruction);
}

static bool ends_flow(const struct instruction *instruction)
{
	return instruction_is_branch(instruction->kind) &&
	       instruction->kind != INSTRUCTION_CONDITIONAL;
}

/* The stub's own stores could make the exclusive store fail every time. */
static bool is_exclusive(const struct patch_code *code, u64 address)
{
	struct instruction earlier;
	u32 word;

	for (u64 i = 1; i < EXCLUSIVE_RUN_LIMIT && fetch(code, address - 4 * i, &word, &earlier);
	     i++)
		if (earlier.flags & (INSTRUCTION_EXCLUSIVE_LOAD | INSTRUCTION_EXCLUSIVE_STORE) ||
		    ends_flow(&earlier))
			return earlier.flags & INSTRUCTION_EXCLUSIVE_LOAD;
	return false;
}

/* Whether a branch comes back to @address before the next landing pad for calls. */
static bool heads_loop(const struct patch_code *code, u64 address)
{
	struct instruction later;
	u32 word;

	for (u64 at = address; at < address + LOOP_LIMIT && fetch(code, at, &word, &later);
	     at += 4) {
		if (later.target == address)
			return true;
		if (at > address && word == 0xd503245f) /* bti c */
			break;
	}
	return false;
}

/* A landing pad must stay where it is, so the call goes after it. */
static const char *locate(const struct patch_plan *plan, u64 *address,
			  struct instruction *instruction)
{
	u32 word;

	if (!fetch(plan->code, *address, &word, instruction))
		return "it is not an instruction";
	for (bool is_shifted = false; aarch64_is_landing_pad(word); is_shifted = true) {
		*address += 4;
		if (!fetch(plan->code, *address, &word, instruction) ||
		    (!is_shifted && heads_loop(plan->code, *address)))
			return "it is a landing pad, and a loop begins just after it";
	}
	if (instruction->kind == INSTRUCTION_TRAP || !aarch64_can_relocate(word))
		return "its instruction cannot be moved";
	if (is_exclusive(plan->code, *address))
		return "it is between an exclusive load and its store";
	return patch_plan_obstacle(plan, *address, 4);
}

static void place(struct patch_plan *plan)
{
	vec_for_each(spot, &plan->spots) {
		struct instruction instruction;
		u64 at = spot->address;

		if ((spot->refusal = locate(plan, &at, &instruction)))
			continue;
		spot->before = at;
		if (instruction_has_target(instruction.kind))
			patch_plan_reach(plan, instruction.target);
		if (!plan->regions.count || vec_last(&plan->regions)->start != at)
			vec_push(&plan->regions, (struct patch_region){ at, at + 4, at, false });
	}
}

static void emit_moved(struct code_buffer *buffer, const u8 *bytes,
		       const struct instruction *instruction)
{
	u32 word;

	memcpy(&word, bytes, sizeof(word));
	aarch64_emit_relocated(buffer, word, instruction->address);
}

static void emit_lower_stack(struct code_buffer *buffer, UNUSED bool is_go)
{
	code_u32(buffer, 0xa9bc7bf0); /* stp x16, x30, [sp, #-64]! */
}

static u32 emit_call(struct code_buffer *buffer)
{
	code_u32(buffer, 0x58000070); /* ldr x16, the record's first word */
	code_u32(buffer, 0xd63f0200); /* blr x16 */
	aarch64_emit_jump(buffer, buffer->address + buffer->used + 4 + RECORD_SIZE);
	return buffer->used - 4;
}

static void emit_raise_stack(struct code_buffer *buffer, UNUSED bool is_go)
{
	code_u32(buffer, 0xa8c47bf0); /* ldp x16, x30, [sp], #64 */
}

const struct patch_machine patch_aarch64 = {
	.reach = AARCH64_BRANCH_REACH,
	.jump_size = 4,
	.place = place,
	.emit_jump = aarch64_emit_jump,
	.emit_moved = emit_moved,
	.emit_lower_stack = emit_lower_stack,
	.emit_call = emit_call,
	.emit_raise_stack = emit_raise_stack,
};
