/* The code of x86-64 stubs. */
#include "arch/relocate_x86.h"
#include "patch/plan/machine.h"
#include "patch/plan/record.h"
#include "patch/plan/steps_x86.h"

static void emit_distance(struct code_buffer *buffer, u64 target)
{
	code_u32(buffer, target - (buffer->address + buffer->used + sizeof(u32)));
}

static void emit_jump(struct code_buffer *buffer, u64 target)
{
	code_emit(buffer, 0xe9);
	emit_distance(buffer, target);
}

static void emit_short_jump(struct code_buffer *buffer, u64 target)
{
	code_emit(buffer, 0xeb, target - (buffer->address + buffer->used + X86_SHORT_JUMP_SIZE));
}

static void emit_conditional(struct code_buffer *buffer, const struct x86_instruction *instruction,
			     u64 target)
{
	u8 opcode = instruction->decoded.opcode;

	if ((opcode & 0xfc) != 0xe0) {
		code_emit(buffer, 0x0f, 0x80 | (opcode & 0x0f));
		emit_distance(buffer, target);
		return;
	}
	/* loop and jrcxz have no long form. */
	code_bytes(buffer, instruction->bytes, instruction->basic.length - 1);
	code_emit(buffer, X86_SHORT_JUMP_SIZE, 0xeb, X86_JUMP_SIZE);
	emit_jump(buffer, target);
}

/* It pushes with a call, to keep the processor's own stack of return addresses in step. */
static void emit_push_return_address(struct code_buffer *buffer, u64 address)
{
	code_emit(buffer, 0xe8, 1, 0, 0, 0, 0xcc); /* call, over an int3 */
	code_emit(buffer, 0xc7, 0x04, 0x24);	   /* movl $, (%rsp) */
	code_u32(buffer, address);
	code_emit(buffer, 0xc7, 0x44, 0x24, 4); /* movl $, 4(%rsp) */
	code_u32(buffer, address >> 32);
}

/* The target is read first, since its operand may use %rsp or fault. It waits in the red zone. */
static void emit_indirect_call(struct code_buffer *buffer,
			       const struct x86_instruction *instruction)
{
	u8 *copy = buffer->bytes + buffer->used;

	x86_emit_copy(buffer, instruction, 0);
	copy[instruction->decoded.raw.modrm.offset] |= 6 << 3; /* which makes it a push */
	for (unsigned i = 0; i < instruction->decoded.raw.prefix_count; i++)
		if (copy[i] == 0xf2) /* bnd */
			copy[i] = 0x3e;
	code_emit(buffer, 0x8f, 0x44, 0x24, -16); /* pop -16(%rsp) */
	emit_push_return_address(buffer, x86_next(instruction));
	code_emit(buffer, 0xff, 0x64, 0x24, -8); /* jmp *-8(%rsp) */
}

static void emit_moved(struct code_buffer *buffer, const u8 *bytes, const struct instruction *basic)
{
	struct x86_instruction instruction;

	x86_decode(&instruction, bytes, basic->length, basic->address);
	if (basic->kind == INSTRUCTION_CALL)
		emit_push_return_address(buffer, x86_next(&instruction));
	if (basic->kind == INSTRUCTION_CALL || basic->kind == INSTRUCTION_JUMP)
		emit_jump(buffer, basic->target);
	else if (basic->kind == INSTRUCTION_CONDITIONAL)
		emit_conditional(buffer, &instruction, basic->target);
	else if (basic->kind == INSTRUCTION_INDIRECT_CALL)
		emit_indirect_call(buffer, &instruction);
	else
		x86_emit_copy(buffer, &instruction, 0);
}

static void emit_move_stack(struct code_buffer *buffer, s32 distance)
{
	code_emit(buffer, 0x48, 0x8d, 0xa4, 0x24); /* lea distance(%rsp), %rsp */
	code_u32(buffer, distance);
}

/* Go has no red zone, and little room on its stacks. */
static void emit_lower_stack(struct code_buffer *buffer, bool is_go)
{
	emit_move_stack(buffer, is_go ? 0 : -X86_RED_ZONE);
}

/* The record is aligned, since the program may have turned alignment checks on. */
static u32 emit_call(struct code_buffer *buffer)
{
	static const char nops[][8] = { "",
					"\x90",
					"\x66\x90",
					"\x0f\x1f\0",
					"\x0f\x1f\x40\0",
					"\x0f\x1f\x44\0\0",
					"\x66\x0f\x1f\x44\0\0",
					"\x0f\x1f\x80\0\0\0\0" };
	u32 gap = -buffer->used % 8;

	code_bytes(buffer, nops[gap], gap);
	code_emit(buffer, 0xff, 0x15, X86_SHORT_JUMP_SIZE, 0, 0, 0); /* through the record */
	code_emit(buffer, 0xeb, RECORD_SIZE);
	return buffer->used - X86_SHORT_JUMP_SIZE;
}

static void emit_raise_stack(struct code_buffer *buffer, bool is_go)
{
	emit_move_stack(buffer, is_go ? 0 : X86_RED_ZONE);
}

const struct patch_machine patch_x86 = {
	.reach = INT32_MAX,
	.jump_size = X86_JUMP_SIZE,
	.short_size = X86_SHORT_JUMP_SIZE,
	.place = patch_place_x86,
	.emit_jump = emit_jump,
	.emit_short_jump = emit_short_jump,
	.emit_moved = emit_moved,
	.emit_lower_stack = emit_lower_stack,
	.emit_call = emit_call,
	.emit_raise_stack = emit_raise_stack,
};
