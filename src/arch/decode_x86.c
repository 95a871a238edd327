/* x86-64, through Zydis. */
#include "arch/decode_machines.h"

bool decode_x86_fully(const u8 *code, size_t size, ZydisDecodedInstruction *decoded,
		      ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (operands)
		return ZYAN_SUCCESS(
			ZydisDecoderDecodeFull(&decoder, code, size, decoded, operands));
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, decoded));
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *decoded)
{
	bool direct = decoded->raw.imm[0].is_relative;

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return INSTRUCTION_RETURN;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return INSTRUCTION_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return INSTRUCTION_SYSCALL;
	case ZYDIS_MNEMONIC_INT:
		return decoded->raw.imm[0].value.u == 0x80 ? INSTRUCTION_SYSCALL : INSTRUCTION_TRAP;
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return INSTRUCTION_TRAP;
	case ZYDIS_MNEMONIC_NOP:
		return INSTRUCTION_NOP;
	case ZYDIS_MNEMONIC_ENDBR64:
		return INSTRUCTION_LANDING_PAD;
	case ZYDIS_MNEMONIC_PUSH:
		return (decoded->opcode & 0xf8) == 0x50 ? INSTRUCTION_PUSH : INSTRUCTION_PLAIN;
	default:
		/* What is left with a relative operand: jcc, jrcxz, loop and xbegin. */
		return direct ? INSTRUCTION_CONDITIONAL : INSTRUCTION_PLAIN;
	}
}

/* Locks, and the segments that mean nothing in 64-bit code, which serve as padding and hints. */
static bool has_refused_prefix(const ZydisDecodedInstruction *decoded)
{
	static const u8 refused[] = { 0xf0, 0x26, 0x2e, 0x36, 0x3e };

	for (unsigned i = 0; i < decoded->raw.prefix_count; i++)
		if (memchr(refused, decoded->raw.prefixes[i].value, sizeof(refused)))
			return true;
	return false;
}

static bool takes_uprobe(const ZydisDecodedInstruction *decoded)
{
	/* Older kernels overlook an AVX prefix, and emulate some such instructions as jumps. */
	if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || has_refused_prefix(decoded))
		return false;
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_STRINGOP: /* each round of a `rep` would hit the probe */
		return !decoded->raw.prefix_count;
	case ZYDIS_CATEGORY_SYSCALL: /* signals are blocked during a step, however long */
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
		return false;
	default:
		break;
	}
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_NOP: /* Linux 6.18 makes this one a call, which spoils the red zone */
		return decoded->length != 5;
	case ZYDIS_MNEMONIC_PUSHFQ: /* it would save the trap flag of the step */
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_HLT:
		return false;
	default:
		return true;
	}
}

void decode_x86_classify(const ZydisDecodedInstruction *decoded, struct instruction *instruction)
{
	instruction->length = decoded->length;
	instruction->kind = kind_of(decoded);
	instruction->flags = takes_uprobe(decoded) ? 0 : INSTRUCTION_NO_UPROBE;
	instruction->target = 0;
	if (instruction_has_target(instruction->kind))
		instruction->target =
			instruction->address + decoded->length + decoded->raw.imm[0].value.u;
}

bool decode_x86(const u8 *code, size_t size, struct instruction *instruction)
{
	ZydisDecodedInstruction decoded;

	if (!decode_x86_fully(code, size, &decoded, NULL))
		return false;
	decode_x86_classify(&decoded, instruction);
	return true;
}

/* Zydis leaves out the star that the GNU assembler wants before an indirect branch's operand. */
static void mark_indirect(char *text)
{
	char *mnemonic = strstr(text, "call") ?: strstr(text, "jmp");
	char *operand = mnemonic ? strchr(mnemonic, ' ') : NULL;

	if (!operand || operand[1] == '*')
		return;
	memmove(operand + 2, operand + 1, strlen(operand));
	operand[1] = '*';
}

/* Of each pair of synonyms, Zydis prints the one that compilers and objdump do not. */
static void use_common_condition(char *text)
{
	static const char *const synonyms[][2] = {
		{ "jz ", "je " },   { "jnz ", "jne " }, { "jnb ", "jae " },
		{ "jnbe ", "ja " }, { "jnl ", "jge " }, { "jnle ", "jg " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		size_t old_length = strlen(synonyms[i][0]), length = strlen(synonyms[i][1]);

		if (starts_with(text, synonyms[i][0])) {
			memmove(text + length, text + old_length, strlen(text + old_length) + 1);
			memcpy(text, synonyms[i][1], length);
		}
	}
}

bool decode_x86_text(const u8 *code, size_t size, u64 address, char *text)
{
	static const struct {
		ZydisFormatterProperty name;
		ZyanUPointer value;
	} properties[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE },
	};
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisFormatter formatter;
	enum instruction_kind kind;

	if (!decode_x86_fully(code, size, &decoded, operands))
		return false;
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		ZydisFormatterSetProperty(&formatter, properties[i].name, properties[i].value);
	if (!ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
		    &formatter, &decoded, operands, decoded.operand_count_visible, text,
		    INSTRUCTION_TEXT_SIZE - 1, address, NULL)))
		return false;
	kind = kind_of(&decoded);
	if (kind == INSTRUCTION_INDIRECT_CALL || kind == INSTRUCTION_INDIRECT_JUMP)
		mark_indirect(text);
	if (kind == INSTRUCTION_CONDITIONAL)
		use_common_condition(text);
	return true;
}

static bool is_part_of(ZydisRegister name, unsigned number)
{
	static const u8 encodings[] = { 0, 2, 1, 3, 6, 7, 5, 4 }; /* from r8 on, the two agree */
	unsigned encoding = number < ARRAY_SIZE(encodings) ? encodings[number] : number;

	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) ==
	       ZYDIS_REGISTER_RAX + encoding;
}

unsigned decode_x86_register_use(const u8 *code, size_t size, unsigned number)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	unsigned use = 0;

	if (!decode_x86_fully(code, size, &decoded, operands) ||
	    decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
		return 0;
	for (const ZydisDecodedOperand *at = operands; at < operands + decoded.operand_count;
	     at++) {
		if (at->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    (is_part_of(at->mem.base, number) || is_part_of(at->mem.index, number)))
			use |= REGISTER_READ;
		if (at->type == ZYDIS_OPERAND_TYPE_REGISTER && is_part_of(at->reg.value, number))
			use |= (at->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? REGISTER_READ : 0) |
			       (at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? REGISTER_WRITTEN :
										0);
	}

	/* Idioms that name the register without using its value: to set it, or to align sp. */
	bool is_twice = decoded.operand_count_visible == 2 &&
			operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
			operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
			operands[0].reg.value == operands[1].reg.value;
	bool sets_bits = decoded.mnemonic == ZYDIS_MNEMONIC_OR &&
			 operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
			 operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
			 operands[1].imm.value.s == -1;

	if (sets_bits || decoded.mnemonic == ZYDIS_MNEMONIC_PUSH ||
	    (is_twice &&
	     (decoded.mnemonic == ZYDIS_MNEMONIC_XOR || decoded.mnemonic == ZYDIS_MNEMONIC_SBB)))
		use &= ~REGISTER_READ;
	return use;
}

bool decode_x86_uses_memory(const u8 *code, size_t size, unsigned actions, bool counts_stack)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;

	if (!decode_x86_fully(code, size, &decoded, operands))
		return true;
	for (unsigned i = 0; i < decoded.operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].actions & actions &&
		    (counts_stack || operands[i].mem.base != ZYDIS_REGISTER_RSP))
			return true;
	return false;
}

bool decode_x86_writes_memory(const u8 *code, size_t size)
{
	return decode_x86_uses_memory(code, size, ZYDIS_OPERAND_ACTION_MASK_WRITE, true);
}

static bool is_simple(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
		return decoded->mnemonic != ZYDIS_MNEMONIC_DIV &&
		       decoded->mnemonic != ZYDIS_MNEMONIC_IDIV;
	case ZYDIS_CATEGORY_DATAXFER:
		return !(decoded->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED);
	case ZYDIS_CATEGORY_CONVERT: /* those of floating point can trap */
		return decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_SETCC:
	case ZYDIS_CATEGORY_PUSH:
	case ZYDIS_CATEGORY_POP:
		return true;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_LEA ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_LEAVE;
	}
}

/* The stack, or a fixed place in thread-local storage, such as the stack protector's. */
static bool is_own_memory(const ZydisDecodedOperandMem *memory, bool has_frame_pointer)
{
	if (memory->index != ZYDIS_REGISTER_NONE)
		return false;
	if (memory->segment == ZYDIS_REGISTER_FS)
		return memory->base == ZYDIS_REGISTER_NONE;
	return memory->base == ZYDIS_REGISTER_RSP ||
	       (memory->base == ZYDIS_REGISTER_RBP && has_frame_pointer);
}

bool decode_x86_is_harmless(const u8 *code, size_t size, bool has_frame_pointer)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;

	if (!decode_x86_fully(code, size, &decoded, operands) || !is_simple(&decoded))
		return false;
	for (unsigned i = 0; i < decoded.operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
		    !is_own_memory(&operands[i].mem, has_frame_pointer))
			return false;
	return true;
}
