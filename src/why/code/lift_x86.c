/* x86-64, through Zydis. */
#include "arch/decode_machines.h"
#include "why/code/lift.h"

enum {
	RAX = 0,
	RCX = 2,
	RDI = 5,

	CONDITION_CARRY = 2,
};

struct lifter {
	struct lifting *out;
	const struct instruction *instruction;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	unsigned size; /* of the first operand, in bytes */
};

/* Memory at .base + .offset. */
struct address {
	struct micro_source base;
	s32 offset;
};

static unsigned number_of(ZydisRegister name)
{
	static const u8 numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 }; /* from r8 on, the two agree */
	unsigned encoding = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) -
			    ZYDIS_REGISTER_RAX;

	if (encoding >= GENERAL_REGISTERS)
		return NO_REGISTER;
	return encoding < ARRAY_SIZE(numbers) ? numbers[encoding] : encoding;
}

static bool is_high_byte(ZydisRegister name)
{
	return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
}

static struct address address_of(struct lifter *lifter, const ZydisDecodedOperand *operand)
{
	const struct micro_source sum = in_register(TEMPORARY_ADDRESS);
	unsigned base = number_of(operand->mem.base), index = number_of(operand->mem.index);
	s64 displacement = operand->mem.disp.value;

	if (operand->mem.segment == ZYDIS_REGISTER_GS || displacement != (s32)displacement) {
		lift_unknown(lifter->out, TEMPORARY_ADDRESS);
		return (struct address){ sum, 0 };
	}
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		return (struct address){ immediate(lifter->instruction->address +
						   lifter->instruction->length),
					 displacement };

	struct micro_source start = base == NO_REGISTER ? immediate(0) : in_register(base);

	if (index == NO_REGISTER)
		return (struct address){ start, displacement };
	lift_add(lifter->out, MICRO_MULTIPLY, 8, TEMPORARY_ADDRESS, in_register(index),
		 immediate(operand->mem.scale));
	lift_add(lifter->out, MICRO_ADD, 8, TEMPORARY_ADDRESS, start, sum);
	return (struct address){ sum, displacement };
}

static void load(struct lifter *lifter, unsigned size, unsigned to, struct address address)
{
	lift_add(lifter->out, MICRO_LOAD, size, to, address.base, immediate(0))->offset =
		address.offset;
}

static void store(struct lifter *lifter, unsigned size, struct address address,
		  struct micro_source value)
{
	lift_add(lifter->out, MICRO_STORE, size, NO_REGISTER, address.base, value)->offset =
		address.offset;
}

/* Bits above the operand's size may hold anything. It may use @temporary. */
static struct micro_source read_operand(struct lifter *lifter, unsigned index, unsigned temporary)
{
	const ZydisDecodedOperand *operand = &lifter->operands[index];

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return immediate(operand->imm.value.s);
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size <= 64)
		load(lifter, operand->size / 8, temporary, address_of(lifter, operand));
	else if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		 number_of(operand->reg.value) == NO_REGISTER)
		lift_unknown(lifter->out, temporary);
	else if (is_high_byte(operand->reg.value))
		lift_add(lifter->out, MICRO_SHIFT_RIGHT, 4, temporary,
			 in_register(number_of(operand->reg.value)), immediate(8));
	else
		return in_register(number_of(operand->reg.value));
	return in_register(temporary);
}

static void write_high_byte(struct lifter *lifter, unsigned number, struct micro_source value)
{
	const struct micro_source byte = in_register(TEMPORARY_ADDRESS);

	lift_unary(lifter->out, MICRO_MOVE, 1, byte.number, value);
	lift_add(lifter->out, MICRO_SHIFT_LEFT, 8, byte.number, byte, immediate(8));
	lift_add(lifter->out, MICRO_AND, 8, number, in_register(number), immediate(~0xff00));
	lift_add(lifter->out, MICRO_OR, 8, number, in_register(number), byte);
}

static void write_operand(struct lifter *lifter, unsigned index, struct micro_source value)
{
	const ZydisDecodedOperand *operand = &lifter->operands[index];
	unsigned size = operand->size / 8;

	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		store(lifter, MIN(size, 64), address_of(lifter, operand), value);
	else if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		 number_of(operand->reg.value) == NO_REGISTER)
		return;
	else if (is_high_byte(operand->reg.value))
		write_high_byte(lifter, number_of(operand->reg.value), value);
	else
		lift_unary(lifter->out, size < 4 ? MICRO_INSERT : MICRO_MOVE, size,
			   number_of(operand->reg.value), value);
}

static bool names_one_register_twice(const struct lifter *lifter)
{
	const ZydisDecodedOperand *operands = lifter->operands;

	return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[0].reg.value == operands[1].reg.value;
}

static void set_condition(struct lifter *lifter, unsigned code)
{
	lifter->out->condition = (struct micro_condition){
		.kind = CONDITION_OF_FLAGS,
		.outcome = { .test = OUTCOME_X86_FLAGS, .operand = code },
	};
}

/* The first operand becomes @a @code @b, and the flags follow. */
static void compute(struct lifter *lifter, enum micro_code code, struct micro_source a,
		    struct micro_source b)
{
	const struct micro_source result = in_register(TEMPORARY_A);

	if (code == MICRO_ADD || code == MICRO_SUBTRACT)
		lift_flags(lifter->out, code == MICRO_ADD ? MICRO_FLAGS_ADD : MICRO_FLAGS_SUBTRACT,
			   lifter->size, a, b);
	lift_add(lifter->out, code, lifter->size, result.number, a, b);
	if (code == MICRO_AND || code == MICRO_OR || code == MICRO_XOR)
		lift_flags(lifter->out, MICRO_FLAGS_AND, lifter->size, result, result);
	else if (code != MICRO_ADD && code != MICRO_SUBTRACT)
		lift_unknown_flags(lifter->out);
	write_operand(lifter, 0, result);
}

static void lift_binary(struct lifter *lifter, enum micro_code code)
{
	bool clears =
		(code == MICRO_XOR || code == MICRO_SUBTRACT) && names_one_register_twice(lifter);
	struct micro_source a = clears ? immediate(0) : read_operand(lifter, 0, TEMPORARY_A);

	compute(lifter, code, a, clears ? a : read_operand(lifter, 1, TEMPORARY_B));
}

/* adc and sbb. `sbb %eax,%eax` is how compilers make 0 or -1 without a branch. */
static void lift_with_carry(struct lifter *lifter, enum micro_code code)
{
	const struct micro_source result = in_register(TEMPORARY_A);

	set_condition(lifter, CONDITION_CARRY);
	if (code == MICRO_SUBTRACT && names_one_register_twice(lifter)) {
		lift_unary(lifter->out, MICRO_MOVE, 8, result.number, immediate(0));
	} else {
		struct micro_source a = read_operand(lifter, 0, TEMPORARY_A);

		lift_add(lifter->out, code, lifter->size, result.number, a,
			 read_operand(lifter, 1, TEMPORARY_B));
	}
	lift_add(lifter->out, code, lifter->size, result.number, result, immediate(1))->when =
		WHEN_TRUE;
	lift_unknown_flags(lifter->out);
	write_operand(lifter, 0, result);
}

static void lift_comparison(struct lifter *lifter, enum micro_code code)
{
	struct micro_source a = read_operand(lifter, 0, TEMPORARY_A);

	lift_flags(lifter->out, code, lifter->size, a, read_operand(lifter, 1, TEMPORARY_B));
}

/* Taking the bit from 0 borrows, and so sets the carry, just if it is 1. */
static void lift_bit_test(struct lifter *lifter)
{
	const struct micro_source bit = in_register(TEMPORARY_A);

	lift_add(lifter->out, MICRO_SHIFT_RIGHT, lifter->size, bit.number,
		 read_operand(lifter, 0, TEMPORARY_A), read_operand(lifter, 1, TEMPORARY_B));
	lift_add(lifter->out, MICRO_AND, 4, bit.number, bit, immediate(1));
	lift_flags(lifter->out, MICRO_FLAGS_SUBTRACT, 4, immediate(0), bit);
}

static void lift_extension(struct lifter *lifter, enum micro_code code)
{
	lift_unary(lifter->out, code, lifter->operands[1].size / 8, TEMPORARY_A,
		   read_operand(lifter, 1, TEMPORARY_A));
	write_operand(lifter, 0, in_register(TEMPORARY_A));
}

static void lift_exchange(struct lifter *lifter)
{
	lift_unary(lifter->out, MICRO_MOVE, 8, TEMPORARY_A, read_operand(lifter, 0, TEMPORARY_A));
	write_operand(lifter, 0, read_operand(lifter, 1, TEMPORARY_B));
	write_operand(lifter, 1, in_register(TEMPORARY_A));
}

static void lift_compare_exchange(struct lifter *lifter)
{
	struct lifting *out = lifter->out;

	out->condition.kind = CONDITION_OPAQUE;
	out->when = WHEN_TRUE;
	write_operand(lifter, 0, read_operand(lifter, 1, TEMPORARY_B));
	lift_flags(out, MICRO_FLAGS_SUBTRACT, 4, immediate(0), immediate(0));
	out->when = WHEN_FALSE;
	lift_unary(out, lifter->size < 4 ? MICRO_INSERT : MICRO_MOVE, lifter->size, RAX,
		   read_operand(lifter, 0, TEMPORARY_A));
	lift_unknown_flags(out);
}

static void lift_conditional_move(struct lifter *lifter)
{
	set_condition(lifter, lifter->decoded.opcode & 0xf);
	lifter->out->when = WHEN_TRUE;
	write_operand(lifter, 0, read_operand(lifter, 1, TEMPORARY_A));
	lifter->out->when = WHEN_FALSE;
	write_operand(lifter, 0, read_operand(lifter, 0, TEMPORARY_A));
}

static void lift_set(struct lifter *lifter)
{
	set_condition(lifter, lifter->decoded.opcode & 0xf);
	lifter->out->when = WHEN_TRUE;
	write_operand(lifter, 0, immediate(1));
	lifter->out->when = WHEN_FALSE;
	write_operand(lifter, 0, immediate(0));
}

static void move_stack(struct lifter *lifter, s64 distance)
{
	lift_add(lifter->out, MICRO_ADD, 8, STACK_POINTER, in_register(STACK_POINTER),
		 immediate(distance));
}

/* Whatever it writes becomes unknown. */
static void lift_other(struct lifter *lifter)
{
	const ZydisAccessedFlags *flags = lifter->decoded.cpu_flags;
	const u32 arithmetic = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF |
			       ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
	bool is_string = lifter->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP;

	for (unsigned i = 0; i < lifter->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &lifter->operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (is_string && lifter->decoded.attributes & ZYDIS_ATTRIB_HAS_REP) {
			lift_add(lifter->out, MICRO_FILL, operand->size / 8, NO_REGISTER,
				 in_register(RDI), in_register(RCX));
		} else {
			lift_unknown(lifter->out, TEMPORARY_A);
			write_operand(lifter, i, in_register(TEMPORARY_A));
		}
	}
	for (unsigned i = 0; i < lifter->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &lifter->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    number_of(operand->reg.value) != NO_REGISTER)
			lift_unknown(lifter->out, number_of(operand->reg.value));
		if (is_string && operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			lift_unknown(lifter->out, number_of(operand->mem.base));
	}
	if (!flags ||
	    (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & arithmetic)
		lift_unknown_flags(lifter->out);
}

static bool lift_stack(struct lifter *lifter)
{
	const struct address top = { in_register(STACK_POINTER), 0 };
	const struct micro_source moved = in_register(TEMPORARY_A);

	switch (lifter->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		store(lifter, 8, (struct address){ top.base, -8 },
		      read_operand(lifter, 0, TEMPORARY_A));
		move_stack(lifter, -8);
		return true;
	case ZYDIS_MNEMONIC_POP:
		load(lifter, 8, moved.number, top);
		move_stack(lifter, 8);
		write_operand(lifter, 0, moved);
		return true;
	case ZYDIS_MNEMONIC_POPFQ:
		move_stack(lifter, 8);
		lift_unknown_flags(lifter->out);
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		lift_add(lifter->out, MICRO_ADD, 8, STACK_POINTER, in_register(FRAME_POINTER),
			 immediate(8));
		lift_unknown(lifter->out, FRAME_POINTER);
		return true;
	default:
		return false;
	}
}

static bool lift_move(struct lifter *lifter)
{
	struct address address;

	switch (lifter->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		write_operand(lifter, 0, read_operand(lifter, 1, TEMPORARY_A));
		return true;
	case ZYDIS_MNEMONIC_MOVZX:
		lift_extension(lifter, MICRO_MOVE);
		return true;
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
		lift_extension(lifter, MICRO_SIGN_EXTEND);
		return true;
	case ZYDIS_MNEMONIC_CDQE:
		lift_unary(lifter->out, MICRO_SIGN_EXTEND, 4, RAX, in_register(RAX));
		return true;
	case ZYDIS_MNEMONIC_LEA:
		address = address_of(lifter, &lifter->operands[1]);
		lift_add(lifter->out, MICRO_ADD, MAX(lifter->size, 4), TEMPORARY_A, address.base,
			 immediate(address.offset));
		write_operand(lifter, 0, in_register(TEMPORARY_A));
		return true;
	case ZYDIS_MNEMONIC_XCHG:
		lift_exchange(lifter);
		return true;
	case ZYDIS_MNEMONIC_CMPXCHG:
		lift_compare_exchange(lifter);
		return true;
	default:
		return false;
	}
}

static bool lift_arithmetic(struct lifter *lifter)
{
	static const struct {
		ZydisMnemonic mnemonic;
		void (*lift)(struct lifter *lifter, enum micro_code code);
		enum micro_code code;
	} table[] = {
		{ ZYDIS_MNEMONIC_ADD, lift_binary, MICRO_ADD },
		{ ZYDIS_MNEMONIC_SUB, lift_binary, MICRO_SUBTRACT },
		{ ZYDIS_MNEMONIC_AND, lift_binary, MICRO_AND },
		{ ZYDIS_MNEMONIC_OR, lift_binary, MICRO_OR },
		{ ZYDIS_MNEMONIC_XOR, lift_binary, MICRO_XOR },
		{ ZYDIS_MNEMONIC_SHL, lift_binary, MICRO_SHIFT_LEFT },
		{ ZYDIS_MNEMONIC_SHR, lift_binary, MICRO_SHIFT_RIGHT },
		{ ZYDIS_MNEMONIC_SAR, lift_binary, MICRO_SHIFT_SIGNED },
		{ ZYDIS_MNEMONIC_ADC, lift_with_carry, MICRO_ADD },
		{ ZYDIS_MNEMONIC_SBB, lift_with_carry, MICRO_SUBTRACT },
		{ ZYDIS_MNEMONIC_CMP, lift_comparison, MICRO_FLAGS_SUBTRACT },
		{ ZYDIS_MNEMONIC_TEST, lift_comparison, MICRO_FLAGS_AND },
	};
	ZydisMnemonic mnemonic = lifter->decoded.mnemonic;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (table[i].mnemonic == mnemonic) {
			table[i].lift(lifter, table[i].code);
			return true;
		}
	}
	if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC) {
		compute(lifter, mnemonic == ZYDIS_MNEMONIC_INC ? MICRO_ADD : MICRO_SUBTRACT,
			read_operand(lifter, 0, TEMPORARY_A), immediate(1));
		lift_unknown_flags(lifter->out);
	} else if (mnemonic == ZYDIS_MNEMONIC_NEG) {
		compute(lifter, MICRO_SUBTRACT, immediate(0), read_operand(lifter, 0, TEMPORARY_A));
	} else if (mnemonic == ZYDIS_MNEMONIC_NOT) {
		lift_add(lifter->out, MICRO_XOR, lifter->size, TEMPORARY_A,
			 read_operand(lifter, 0, TEMPORARY_A), immediate(-1));
		write_operand(lifter, 0, in_register(TEMPORARY_A));
	} else if (mnemonic == ZYDIS_MNEMONIC_BT &&
		   lifter->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER) {
		lift_bit_test(lifter);
	} else {
		return false;
	}
	return true;
}

void lift_instruction(const u8 *code, const struct instruction *instruction,
		      struct lifting *lifting)
{
	struct lifter lifter = { .out = lifting, .instruction = instruction };
	enum instruction_kind kind = instruction->kind;

	if (!decode_x86_fully(code, instruction->length, &lifter.decoded, lifter.operands))
		BUG("the instruction at %#" PRIx64 " no longer decodes", instruction->address);
	lifter.size = lifter.operands[0].size / 8;
	if (kind == INSTRUCTION_CONDITIONAL) {
		bool is_planned = outcome_plan(EM_X86_64, code, instruction, NULL,
					       &lifting->condition.outcome);

		lifting->condition.kind = is_planned ? CONDITION_OF_FLAGS : CONDITION_OPAQUE;
	} else if (kind == INSTRUCTION_INDIRECT_CALL || kind == INSTRUCTION_INDIRECT_JUMP) {
		lifting->target = read_operand(&lifter, 0, TEMPORARY_A);
	} else if (kind != INSTRUCTION_PLAIN && kind != INSTRUCTION_PUSH) {
		return;
	} else if (lifter.decoded.meta.category == ZYDIS_CATEGORY_CMOV) {
		lift_conditional_move(&lifter);
	} else if (lifter.decoded.meta.category == ZYDIS_CATEGORY_SETCC) {
		lift_set(&lifter);
	} else if (!lift_move(&lifter) && !lift_stack(&lifter) && !lift_arithmetic(&lifter)) {
		lift_other(&lifter);
	}
}
