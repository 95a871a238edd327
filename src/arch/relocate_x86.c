#include "arch/relocate_x86.h"

enum {
	REACH = INT32_MAX - 4096
};

bool x86_decode(struct x86_instruction *instruction, const u8 *bytes, size_t size, u64 address)
{
	instruction->bytes = bytes;
	instruction->basic.address = address;
	if (!decode_x86_fully(bytes, size, &instruction->decoded, NULL))
		return false;
	decode_x86_classify(&instruction->decoded, &instruction->basic);
	return true;
}

bool x86_is_relative(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;

	return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod == 0 &&
	       decoded->raw.modrm.rm == 5 && decoded->raw.disp.size == 32;
}

u64 x86_relative_address(const struct x86_instruction *instruction)
{
	return x86_next(instruction) + instruction->decoded.raw.disp.value;
}

bool x86_can_relocate(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;

	if (x86_is_relative(instruction) && decoded->address_width != 64)
		return false;
	if (instruction->basic.kind == INSTRUCTION_SYSCALL)
		return decoded->mnemonic == ZYDIS_MNEMONIC_SYSCALL && decoded->length == 2;
	if (!instruction_is_branch(instruction->basic.kind))
		return instruction->basic.kind != INSTRUCTION_TRAP;
	/* Intel and AMD disagree on what a 16-bit branch does. */
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !decoded->raw.rex.W)
		return false;
	return decoded->mnemonic != ZYDIS_MNEMONIC_XBEGIN &&
	       (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_SHORT ||
		decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR);
}

bool x86_is_far(const struct code_buffer *buffer, const struct x86_instruction *instruction)
{
	s64 distance = x86_relative_address(instruction) - (buffer->address + buffer->used);

	return x86_is_relative(instruction) && (distance < -REACH || distance > REACH);
}

void x86_emit_constant(struct code_buffer *buffer, enum x86_register to, u64 value)
{
	code_emit(buffer, 0x48 | to >> 3, 0xb8 | (to & 7)); /* movabs */
	code_u64(buffer, value);
}

bool x86_emit_far_address(struct code_buffer *buffer, const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;

	if (decoded->mnemonic != ZYDIS_MNEMONIC_LEA || decoded->operand_width != 64)
		return false;
	x86_emit_constant(buffer, decoded->raw.rex.R << 3 | decoded->raw.modrm.reg,
			  x86_relative_address(instruction));
	return true;
}

/* The bit that would extend the number of a base register. %rip ignores it. */
static bool extends_base(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->encoding) {
	case ZYDIS_INSTRUCTION_ENCODING_VEX:
		return !decoded->raw.vex.B;
	case ZYDIS_INSTRUCTION_ENCODING_XOP:
		return !decoded->raw.xop.B;
	case ZYDIS_INSTRUCTION_ENCODING_EVEX:
		return !decoded->raw.evex.B;
	default:
		return decoded->raw.rex.B;
	}
}

static int register_number(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole) :
								      -1;
}

enum x86_register x86_spare_register(const struct x86_instruction *instruction)
{
	static const enum x86_register choices[] = { X86_RSI, X86_RDI, X86_RBX, X86_RBP };
	int bank = extends_base(&instruction->decoded) ? X86_R8 : 0;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;

	decode_x86_fully(instruction->bytes, instruction->basic.length, &decoded, operands);
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		int choice = bank + choices[i];
		bool is_used = false;

		for (size_t j = 0; j < decoded.operand_count; j++)
			is_used |= operands[j].type == ZYDIS_OPERAND_TYPE_REGISTER &&
				   register_number(operands[j].reg.value) == choice;
		if (!is_used)
			return choice;
	}
	BUG("an instruction uses four registers besides its address");
}

void x86_emit_copy(struct code_buffer *buffer, const struct x86_instruction *instruction,
		   enum x86_register spare)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	u8 bytes[INSTRUCTION_MAX_LENGTH];

	memcpy(bytes, instruction->bytes, decoded->length);
	if (spare) {
		bytes[decoded->raw.modrm.offset] =
			2 << 6 | decoded->raw.modrm.reg << 3 | (spare & 7);
	} else if (x86_is_relative(instruction)) {
		u32 distance = x86_relative_address(instruction) -
			       (buffer->address + buffer->used + decoded->length);

		memcpy(bytes + decoded->raw.disp.offset, &distance, sizeof(distance));
	}
	code_bytes(buffer, bytes, decoded->length);
}

/* `jmp *OPERAND` and `call *OPERAND` become `mov OPERAND, %rcx`. */
void x86_emit_load_target(struct code_buffer *buffer, const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	size_t rest = decoded->raw.modrm.offset + 1;
	bool is_relative = x86_is_relative(instruction);

	if (instruction->basic.kind == INSTRUCTION_RETURN) {
		code_emit(buffer, 0x48, 0x8b, 0x0c, 0x24); /* mov (%rsp), %rcx */
		return;
	}
	if (is_relative)
		x86_emit_constant(buffer, X86_RCX, x86_relative_address(instruction));
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
		code_emit(buffer, 0x64);
	if (decoded->address_width == 32)
		code_emit(buffer, 0x67);
	if (is_relative) {
		code_emit(buffer, 0x48, 0x8b, 0x09); /* mov (%rcx), %rcx */
		return;
	}
	code_emit(buffer, 0x48 | decoded->raw.rex.X << 1 | decoded->raw.rex.B, 0x8b,
		  decoded->raw.modrm.mod << 6 | X86_RCX << 3 | decoded->raw.modrm.rm);
	code_bytes(buffer, instruction->bytes + rest, decoded->length - rest);
}
