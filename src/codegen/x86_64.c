/* The operations of codegen/isa.h, for x86-64 and the System V calling convention. */
#include "codegen/isa.h"

/* As instructions encode them. */
enum register_code {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI,
	R8,
	R9,
	R12 = 12,
	R13,
	R14,
	R15
};

enum {
	REX = 0x40,
	REX_WIDE = 0x48,
	OP_ADD = 0x01,
	OP_OR = 0x09,
	OP_AND = 0x21,
	OP_SUB = 0x29,
	OP_XOR = 0x31,
	OP_CMP = 0x39,
	OP_PUSH = 0x50,
	OP_POP = 0x58,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_LEA = 0x8d,
	OP_MOVE_CONSTANT = 0xb8,

	/* With the return address and the saved registers, it keeps the stack aligned for calls. */
	FREE_STACK = 3 * sizeof(u64),
};

static const u8 registers[ROLE_COUNT] = {
	[ROLE_A] = AX,
	[ROLE_B] = CX,
	[ROLE_SECOND_RESULT] = DX,
	[ROLE_ARGUMENT] = DI,
	SI,
	DX,
	CX,
	R8,
	R9,
	[ROLE_HEAP] = BX,
	[ROLE_FRAME] = BP,
	[ROLE_ACTIVATION] = R12,
	[ROLE_VALUE] = R13,
	R14,
	R15,
	[ROLE_STACK] = SP,
};

/* The condition codes of comparisons. The lowest bit negates one. */
static const u8 conditions[] = {
	[IR_EQUAL] = 0x4,      [IR_NOT_EQUAL] = 0x5, [IR_LESS] = 0xc,
	[IR_LESS_EQUAL] = 0xe, [IR_BELOW] = 0x2,     [IR_BELOW_EQUAL] = 0x6,
};

#define emit(text, ...) text_add(text, (const u8[]){ __VA_ARGS__ }, sizeof((u8[]){ __VA_ARGS__ }))

static void emit_u32(struct text *text, u32 number)
{
	text_add(text, &number, sizeof(number));
}

static void between_registers(struct text *text, u8 opcode, u8 to, u8 from)
{
	emit(text, REX_WIDE | from >> 3 << 2 | to >> 3, opcode, 0xc0 | (from & 7) << 3 | (to & 7));
}

static void with_memory(struct text *text, u8 opcode, u8 other, u8 base, s32 offset)
{
	bool is_short = offset == (s8)offset;

	emit(text, REX_WIDE | other >> 3 << 2 | base >> 3, opcode,
	     (is_short ? 0x40 : 0x80) | (other & 7) << 3 | (base & 7));
	if ((base & 7) == SP)
		emit(text, 0x24); /* a SIB byte with no index */
	text_add(text, &offset, is_short ? 1 : sizeof(offset));
}

static void push_or_pop(struct text *text, u8 opcode, u8 number)
{
	if (number >= R8)
		emit(text, REX | 1);
	emit(text, opcode | (number & 7));
}

static void enter(struct text *text)
{
	for (int role = ROLE_HEAP; role < ROLE_STACK; role++)
		push_or_pop(text, OP_PUSH, registers[role]);
	with_memory(text, OP_LEA, SP, SP, -FREE_STACK);
}

static void leave(struct text *text)
{
	with_memory(text, OP_LEA, SP, SP, FREE_STACK);
	for (int role = ROLE_STACK; role-- > ROLE_HEAP;)
		push_or_pop(text, OP_POP, registers[role]);
	emit(text, 0xc3); /* ret */
}

static void constant(struct text *text, enum register_role to, u64 value)
{
	u8 number = registers[to];
	bool is_wide = value > UINT32_MAX;

	emit(text, (is_wide ? REX_WIDE : REX) | number >> 3, OP_MOVE_CONSTANT | (number & 7));
	text_add(text, &value, is_wide ? sizeof(u64) : sizeof(u32));
}

static void add_offset(struct text *text, enum register_role to, enum register_role from,
		       s32 offset)
{
	if (offset)
		with_memory(text, OP_LEA, registers[to], registers[from], offset);
	else if (to != from)
		between_registers(text, OP_STORE, registers[to], registers[from]);
}

static void load(struct text *text, enum register_role to, enum register_role base, s32 offset)
{
	with_memory(text, OP_LOAD, registers[to], registers[base], offset);
}

static void store(struct text *text, enum register_role base, s32 offset, enum register_role from)
{
	with_memory(text, OP_STORE, registers[from], registers[base], offset);
}

/* Division by zero would trap, so it is skipped, with the IR's results already in place. */
static void divide(struct text *text, bool gives_remainder)
{
	between_registers(text, OP_STORE, DX, AX);
	emit(text, 0x31, 0xc0);		  /* xor %eax, %eax */
	emit(text, 0xe3, 5);		  /* jrcxz past the division */
	emit(text, REX_WIDE, 0x92);	  /* xchg %rax, %rdx */
	emit(text, REX_WIDE, 0xf7, 0xf1); /* div %rcx */
	if (gives_remainder)
		between_registers(text, OP_STORE, AX, DX);
}

static void operate(struct text *text, enum ir_opcode opcode, enum register_role to,
		    enum register_role from)
{
	static const u8 plain[] = { [IR_ADD] = OP_ADD,
				    [IR_SUBTRACT] = OP_SUB,
				    [IR_AND] = OP_AND,
				    [IR_OR] = OP_OR,
				    [IR_XOR] = OP_XOR };
	static const u8 shifts[] = {
		[IR_SHIFT_LEFT] = 0xe0, [IR_SHIFT_RIGHT] = 0xe8, [IR_SHIFT_SIGNED] = 0xf8
	};

	if (ir_is_comparison(opcode)) {
		between_registers(text, OP_CMP, AX, CX);
		emit(text, 0x0f, 0x90 | conditions[opcode], 0xc0); /* setcc %al */
		emit(text, 0x0f, 0xb6, 0xc0);			   /* movzbl %al, %eax */
	} else if (opcode >= IR_SHIFT_LEFT) {
		emit(text, REX_WIDE, 0xd3, shifts[opcode]); /* of %rax, by %cl */
	} else if (opcode == IR_MULTIPLY) {
		emit(text, REX_WIDE, 0x0f, 0xaf, 0xc1); /* imul %rcx, %rax */
	} else if (opcode == IR_DIVIDE || opcode == IR_REMAINDER) {
		divide(text, opcode == IR_REMAINDER);
	} else {
		between_registers(text, plain[opcode], registers[to], registers[from]);
	}
}

static void atomic_add(struct text *text)
{
	emit(text, 0xf0); /* lock */
	with_memory(text, OP_ADD, CX, AX, 0);
}

static void jump_to_a(struct text *text)
{
	emit(text, 0xff, 0xe0);
}

static void jump(struct text *text)
{
	emit(text, 0xe9, 0, 0, 0, 0);
}

static void branch(struct text *text, enum ir_opcode comparison, bool when)
{
	between_registers(text, OP_CMP, AX, CX);
	emit(text, 0x0f, 0x80 | (conditions[comparison] ^ !when), 0, 0, 0, 0);
}

static void call(struct text *text)
{
	emit(text, 0xe8, 0, 0, 0, 0);
}

static void link_displacement(struct text *text, u64 end, u64 target)
{
	u32 distance = target - end;

	memcpy(text->bytes + end - sizeof(distance), &distance, sizeof(distance));
}

static void jump_and_link(struct text *text)
{
	emit(text, REX_WIDE, OP_LEA, 0x05); /* to %rax, from %rip */
	emit_u32(text, 0);

	u64 end = text->length;

	store(text, ROLE_ACTIVATION, 0, ROLE_A);
	jump(text);
	link_displacement(text, end, text->length);
}

const struct isa isa_x86_64 = {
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
