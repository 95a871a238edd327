#include "path/translate/source.h"

struct operands {
	ZydisDecodedOperand items[ZYDIS_MAX_OPERAND_COUNT];
	size_t count;
};

/* Operands are slow to decode, and few instructions need them. */
static void decode_operands(const struct source_instruction *instruction, struct operands *operands)
{
	ZydisDecodedInstruction decoded;

	decode_x86_fully(instruction->bytes, instruction->basic.length, &decoded, operands->items);
	operands->count = decoded.operand_count;
}

bool source_is_relative(const struct source_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;

	return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod == 0 &&
	       decoded->raw.modrm.rm == 5 && decoded->raw.disp.size == 32;
}

u64 source_relative_address(const struct source_instruction *instruction)
{
	return source_next(instruction) + instruction->decoded.raw.disp.value;
}

/* %gs is the translator's, and the program has its own only while it is stepped. */
static bool uses_gs(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_RDGSBASE:
	case ZYDIS_MNEMONIC_WRGSBASE:
	case ZYDIS_MNEMONIC_LGS:
		return true;
	case ZYDIS_MNEMONIC_POP:
		return decoded->opcode == 0xa9;
	case ZYDIS_MNEMONIC_MOV:
		if (decoded->opcode == 0x8e)
			return true;
		break;
	default:
		break;
	}
	return decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS;
}

static bool can_translate(const struct source_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;

	if (uses_gs(decoded) || (source_is_relative(instruction) && decoded->address_width != 64))
		return false;
	if (instruction->basic.kind == INSTRUCTION_SYSCALL)
		return decoded->mnemonic == ZYDIS_MNEMONIC_SYSCALL && decoded->length == 2;
	if (!instruction_is_branch(instruction->basic.kind))
		return instruction->basic.kind != INSTRUCTION_TRAP;
	/* Makers disagree on what a 16-bit branch is. */
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !decoded->raw.rex.W)
		return false;
	return decoded->mnemonic != ZYDIS_MNEMONIC_XBEGIN &&
	       (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_SHORT ||
		decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR);
}

void source_read(struct source *source, const struct space *space, u64 start, u64 limit)
{
	size_t size = space_read_some(space, start, source->bytes,
				      MIN(sizeof(source->bytes), limit - start));

	source->start = source->end = start;
	source->count = 0;
	while (source->count < BLOCK_INSTRUCTIONS && source->end - start < BLOCK_SPAN) {
		struct source_instruction *next = &source->instructions[source->count];
		size_t done = source->end - start;

		next->bytes = source->bytes + done;
		next->basic.address = source->end;
		if (!decode_x86_fully(next->bytes, size - done, &next->decoded, NULL))
			return;
		decode_x86_classify(&next->decoded, &next->basic);
		if (!can_translate(next))
			return;
		source->count++;
		source->end = source_next(next);
		if (next->basic.kind >= INSTRUCTION_JUMP &&
		    next->basic.kind != INSTRUCTION_CONDITIONAL)
			return;
	}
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

enum x86_register source_spare_register(const struct source_instruction *instruction)
{
	static const enum x86_register choices[] = { X86_RSI, X86_RDI, X86_RBX, X86_RBP };
	int bank = extends_base(&instruction->decoded) ? X86_R8 : 0;
	struct operands operands;

	decode_operands(instruction, &operands);
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		int choice = bank + choices[i];
		bool is_used = false;

		for (size_t j = 0; j < operands.count; j++)
			is_used |= operands.items[j].type == ZYDIS_OPERAND_TYPE_REGISTER &&
				   register_number(operands.items[j].reg.value) == choice;
		if (!is_used)
			return choice;
	}
	BUG("an instruction uses four registers besides its address");
}

bool source_touches_memory(const struct source_instruction *instruction)
{
	struct operands operands;

	decode_operands(instruction, &operands);
	for (size_t i = 0; i < operands.count; i++)
		if (operands.items[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands.items[i].actions)
			return true;
	return false;
}

bool source_may_write_code(const struct source_instruction *instruction)
{
	struct operands operands;

	decode_operands(instruction, &operands);
	for (size_t i = 0; i < operands.count; i++) {
		const ZydisDecodedOperand *operand = &operands.items[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    operand->mem.base != ZYDIS_REGISTER_RSP)
			return true;
	}
	return false;
}

static int register_field(const ZydisDecodedInstruction *decoded)
{
	return decoded->raw.rex.R << 3 | decoded->raw.modrm.reg;
}

/* The kernel's rules leave little choice: the store comes just before the sequence. */
u64 source_stored_descriptor(const struct source *source, size_t index)
{
	const struct source_instruction *store = &source->instructions[index], *load;
	u64 address = 0;

	if (store->decoded.mnemonic != ZYDIS_MNEMONIC_MOV || store->decoded.operand_width != 64 ||
	    store->decoded.raw.modrm.mod == 3)
		return 0;
	load = index ? store - 1 : store;
	if (store->decoded.opcode == 0xc7 && store->decoded.raw.imm[0].value.s > UINT16_MAX)
		address = store->decoded.raw.imm[0].value.s;
	else if (store->decoded.opcode == 0x89 && load->decoded.mnemonic == ZYDIS_MNEMONIC_LEA &&
		 source_is_relative(load) &&
		 register_field(&load->decoded) == register_field(&store->decoded))
		address = source_relative_address(load);
	return address % RSEQ_DESCRIPTOR_BYTES ? 0 : address;
}
