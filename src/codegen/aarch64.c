/* The operations of codegen/isa.h, for aarch64. It needs nothing later than Armv8.0. */
#include "codegen/isa.h"

enum {
	SCRATCH = 16,
	STATUS = 17,
	FRAME_POINTER = 29,
	STACK_POINTER = 31,

	INSTRUCTION = sizeof(u32),
	IMMEDIATE_LIMIT = 1 << 12,
	BRANCH_MASK = (1 << 26) - 1,

	/* Two free words, the registers from ROLE_HEAP on, and the frame record. */
	SAVED_AT = 2 * sizeof(u64),
	RECORD_AT = SAVED_AT + (ROLE_STACK - ROLE_HEAP) * sizeof(u64),
	STACK_SIZE = RECORD_AT + 2 * sizeof(u64),
};

#define ADD_IMMEDIATE 0x91000000
#define SUBTRACT_IMMEDIATE 0xd1000000
#define MOVE_ZERO 0xd2800000
#define MOVE_NOT 0x92800000
#define MOVE_KEEP 0xf2800000
#define LOAD 0xf9400000
#define STORE 0xf9000000
#define LOAD_PAIR 0xa9400000
#define STORE_PAIR 0xa9000000
#define LOAD_EXCLUSIVE 0xc85f7c00
#define STORE_EXCLUSIVE 0xc8007c00
#define MULTIPLY_SUBTRACT 0x9b008000
#define COMPARE 0xeb00001f
#define SET_UNLESS 0x9a9f07e0 /* csinc from the zero register */
#define BRANCH 0x14000000
#define BRANCH_AND_LINK 0x94000000
#define BRANCH_IF 0x54000000
#define BRANCH_IF_NONZERO 0x35000000
#define BRANCH_TO_REGISTER 0xd61f0000
#define RETURN 0xd65f03c0
#define ADDRESS 0x10000000

static const u8 registers[ROLE_COUNT] = {
	[ROLE_A] = 0,
	[ROLE_B] = 1,
	[ROLE_SECOND_RESULT] = 1,
	[ROLE_ARGUMENT] = 0,
	1,
	2,
	3,
	4,
	5,
	[ROLE_HEAP] = 19,
	[ROLE_FRAME] = 20,
	[ROLE_ACTIVATION] = 21,
	[ROLE_VALUE] = 22,
	23,
	24,
	[ROLE_STACK] = STACK_POINTER,
};

/* Each takes three registers. Division by zero gives 0, as the IR wants. */
static const u32 operations[] = {
	[IR_ADD] = 0x8b000000,		[IR_SUBTRACT] = 0xcb000000,   [IR_MULTIPLY] = 0x9b007c00,
	[IR_DIVIDE] = 0x9ac00800,	[IR_AND] = 0x8a000000,	      [IR_OR] = 0xaa000000,
	[IR_XOR] = 0xca000000,		[IR_SHIFT_LEFT] = 0x9ac02000, [IR_SHIFT_RIGHT] = 0x9ac02400,
	[IR_SHIFT_SIGNED] = 0x9ac02800,
};

/* The condition codes of comparisons. The lowest bit negates one. */
static const u8 conditions[] = {
	[IR_EQUAL] = 0x0,      [IR_NOT_EQUAL] = 0x1, [IR_LESS] = 0xb,
	[IR_LESS_EQUAL] = 0xd, [IR_BELOW] = 0x3,     [IR_BELOW_EQUAL] = 0x9,
};

static void emit(struct text *text, u32 instruction)
{
	text_add(text, &instruction, sizeof(instruction));
}

static void three_registers(struct text *text, u32 opcode, u32 to, u32 first, u32 second)
{
	emit(text, opcode | second << 16 | first << 5 | to);
}

/* The field of a branch that goes @count instructions on from itself. */
static u32 distance_field(int count)
{
	return ((u32)count & 0x7ffff) << 5;
}

static void move_constant(struct text *text, u32 to, u64 value)
{
	u16 filler = (s64)value < 0 ? UINT16_MAX : 0;

	emit(text, (filler ? MOVE_NOT : MOVE_ZERO) | (u16)(value ^ filler) << 5 | to);
	for (u32 part = 1; part < 4; part++)
		if ((u16)(value >> 16 * part) != filler)
			emit(text, MOVE_KEEP | part << 21 | (u16)(value >> 16 * part) << 5 | to);
}

static void add_constant(struct text *text, u32 to, u32 from, s32 offset)
{
	if (offset <= -IMMEDIATE_LIMIT || offset >= IMMEDIATE_LIMIT) {
		move_constant(text, SCRATCH, (s64)offset);
		three_registers(text, operations[IR_ADD], to, from, SCRATCH);
	} else if (offset || to != from) {
		emit(text, (offset < 0 ? SUBTRACT_IMMEDIATE : ADD_IMMEDIATE) | abs(offset) << 10 |
				   from << 5 | to);
	}
}

static void with_memory(struct text *text, u32 opcode, u32 other, u32 base, s32 offset)
{
	if (offset % 8 || (u32)offset / 8 >= IMMEDIATE_LIMIT) {
		add_constant(text, SCRATCH, base, offset);
		base = SCRATCH;
		offset = 0;
	}
	emit(text, opcode | offset / 8 << 10 | base << 5 | other);
}

static void pair_on_stack(struct text *text, u32 opcode, u32 first, u32 offset)
{
	emit(text, opcode | offset / 8 << 15 | (first + 1) << 10 | STACK_POINTER << 5 | first);
}

static void transfer_saved(struct text *text, u32 opcode)
{
	for (u32 i = 0; i < ROLE_STACK - ROLE_HEAP; i += 2)
		pair_on_stack(text, opcode, registers[ROLE_HEAP + i], SAVED_AT + i * sizeof(u64));
	pair_on_stack(text, opcode, FRAME_POINTER, RECORD_AT);
}

static void enter(struct text *text)
{
	add_constant(text, STACK_POINTER, STACK_POINTER, -STACK_SIZE);
	transfer_saved(text, STORE_PAIR);
}

static void leave(struct text *text)
{
	transfer_saved(text, LOAD_PAIR);
	add_constant(text, STACK_POINTER, STACK_POINTER, STACK_SIZE);
	emit(text, RETURN);
}

static void constant(struct text *text, enum register_role to, u64 value)
{
	move_constant(text, registers[to], value);
}

static void add_offset(struct text *text, enum register_role to, enum register_role from,
		       s32 offset)
{
	add_constant(text, registers[to], registers[from], offset);
}

static void load(struct text *text, enum register_role to, enum register_role base, s32 offset)
{
	with_memory(text, LOAD, registers[to], registers[base], offset);
}

static void store(struct text *text, enum register_role base, s32 offset, enum register_role from)
{
	with_memory(text, STORE, registers[from], registers[base], offset);
}

static void compare(struct text *text)
{
	three_registers(text, COMPARE, 0, registers[ROLE_A], registers[ROLE_B]);
}

static void operate(struct text *text, enum ir_opcode opcode, enum register_role to,
		    enum register_role from)
{
	u32 a = registers[to], b = registers[from];

	if (ir_is_comparison(opcode)) {
		compare(text);
		emit(text, SET_UNLESS | (conditions[opcode] ^ 1) << 12 | a);
	} else if (opcode == IR_REMAINDER) {
		three_registers(text, operations[IR_DIVIDE], SCRATCH, a, b);
		three_registers(text, MULTIPLY_SUBTRACT | a << 10, a, SCRATCH, b);
	} else {
		three_registers(text, operations[opcode], a, a, b);
	}
}

static void atomic_add(struct text *text)
{
	three_registers(text, LOAD_EXCLUSIVE, SCRATCH, registers[ROLE_A], 0);
	three_registers(text, operations[IR_ADD], SCRATCH, SCRATCH, registers[ROLE_B]);
	three_registers(text, STORE_EXCLUSIVE, SCRATCH, registers[ROLE_A], STATUS);
	emit(text, BRANCH_IF_NONZERO | distance_field(-3) | STATUS);
}

static void jump_to_a(struct text *text)
{
	emit(text, BRANCH_TO_REGISTER | registers[ROLE_A] << 5);
}

static void jump(struct text *text)
{
	emit(text, BRANCH);
}

/* A conditional branch reaches only a megabyte, so it skips one that reaches further. */
static void branch(struct text *text, enum ir_opcode comparison, bool when)
{
	compare(text);
	emit(text, BRANCH_IF | distance_field(2) | (conditions[comparison] ^ when));
	jump(text);
}

static void call(struct text *text)
{
	emit(text, BRANCH_AND_LINK);
}

static void jump_and_link(struct text *text)
{
	emit(text, ADDRESS | distance_field(3) | registers[ROLE_A]);
	store(text, ROLE_ACTIVATION, 0, ROLE_A);
	jump(text);
}

static void link_displacement(struct text *text, u64 end, u64 target)
{
	u64 at = end - INSTRUCTION;
	u32 instruction;

	memcpy(&instruction, text->bytes + at, sizeof(instruction));
	instruction |= (target - at) / INSTRUCTION & BRANCH_MASK;
	memcpy(text->bytes + at, &instruction, sizeof(instruction));
}

const struct isa isa_aarch64 = {
	.enter = enter,
	.leave = leave,
	.constant = constant,
	.offset = add_offset,
	.load = load,
	.store = store,
	.operate = operate,
	.atomic_add = atomic_add,
	.jump_to_a = jump_to_a,
	.jump = jump,
	.branch = branch,
	.call = call,
	.jump_and_link = jump_and_link,
	.link = link_displacement,
};
