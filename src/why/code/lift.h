/*
 * What an instruction does to the general registers, the flags and memory, as a few operations that
 * are the same on every machine. Whatever is not modelled becomes "some unknown value".
 */
#pragma once

#include "path/kernel/outcome.h"

/* General registers have their DWARF numbers. */
enum {
	GENERAL_REGISTERS = DECODE_HOST == EM_AARCH64 ? 32 : 16,
	STACK_POINTER = DECODE_HOST == EM_AARCH64 ? 31 : 7,
	FRAME_POINTER = DECODE_HOST == EM_AARCH64 ? 29 : 6,
	PRESERVED_REGISTERS =
		DECODE_HOST == EM_AARCH64 ? 0x3ff80000 : 0xf048, /* by callees: bits */

	/* The operands of whatever last set the flags. */
	COMPARED_LEFT = GENERAL_REGISTERS,
	COMPARED_RIGHT,

	/* These last for one instruction. */
	TEMPORARY_A,
	TEMPORARY_B,
	TEMPORARY_ADDRESS,

	ALL_REGISTERS,
	NO_REGISTER = 0xff,

	MICRO_OP_LIMIT = 40,
};

/* A result of .size 4 is zero-extended. */
enum micro_code {
	MICRO_UNKNOWN,	   /* .to = anything */
	MICRO_MOVE,	   /* .to = the low .size bytes of .a */
	MICRO_SIGN_EXTEND, /* the same, with their sign */
	MICRO_INSERT,	   /* the low .size bytes of .to = .a */
	MICRO_ADD,	   /* .to = .a + .b, and so on */
	MICRO_SUBTRACT,
	MICRO_MULTIPLY,
	MICRO_AND,
	MICRO_OR,
	MICRO_XOR,
	MICRO_SHIFT_LEFT,
	MICRO_SHIFT_RIGHT,
	MICRO_SHIFT_SIGNED,
	MICRO_LOAD,  /* .to = the .size bytes at .a + .offset */
	MICRO_STORE, /* those bytes = .b */
	MICRO_FILL,  /* .b elements of .size bytes at .a = anything */

	MICRO_FLAGS_UNKNOWN,
	MICRO_FLAGS_SUBTRACT, /* the flags of .a - .b */
	MICRO_FLAGS_ADD,
	MICRO_FLAGS_AND,
	MICRO_FLAGS_MOVE, /* the machine's own word of flags = .a */
};

enum micro_when {
	WHEN_ALWAYS,
	WHEN_TRUE, /* only if the instruction's condition holds */
	WHEN_FALSE,
};

struct micro_source {
	s64 constant;
	u8 number; /* of a register, or NO_REGISTER */
};

struct micro_op {
	u8 code, when, size, to;
	s32 offset;
	struct micro_source a, b;
};

/* What a conditional branch, a conditional move or their like depends on. */
struct micro_condition {
	enum {
		CONDITION_NONE,
		CONDITION_OF_FLAGS,
		CONDITION_OF_REGISTER,
		CONDITION_OPAQUE, /* such as whether a compare-and-exchange succeeds */
	} kind;
	u8 number; /* of the register */
	struct branch_outcome outcome;
};

/* Starts zeroed. */
struct lifting {
	struct micro_op ops[MICRO_OP_LIMIT];
	u8 count;
	u8 when; /* of the operations that are being added */
	struct micro_condition condition;
	struct micro_source target; /* of an indirect branch, once the operations have run */
};

/* Lifts an instruction of this machine. Calls and returns leave the stack to their caller. */
void lift_instruction(const u8 *code, const struct instruction *instruction,
		      struct lifting *lifting);

static inline struct micro_source in_register(unsigned number)
{
	return (struct micro_source){ 0, number };
}

static inline struct micro_source immediate(s64 constant)
{
	return (struct micro_source){ constant, NO_REGISTER };
}

static inline struct micro_op *lift_add(struct lifting *lifting, enum micro_code code,
					unsigned size, unsigned to, struct micro_source a,
					struct micro_source b)
{
	if (lifting->count == MICRO_OP_LIMIT)
		BUG("an instruction has more than %d operations", MICRO_OP_LIMIT);
	lifting->ops[lifting->count] = (struct micro_op){ code, lifting->when, size, to, 0, a, b };
	return &lifting->ops[lifting->count++];
}

static inline void lift_unary(struct lifting *lifting, enum micro_code code, unsigned size,
			      unsigned to, struct micro_source a)
{
	lift_add(lifting, code, size, to, a, immediate(0));
}

static inline void lift_unknown(struct lifting *lifting, unsigned to)
{
	lift_unary(lifting, MICRO_UNKNOWN, 8, to, immediate(0));
}

static inline void lift_flags(struct lifting *lifting, enum micro_code code, unsigned size,
			      struct micro_source a, struct micro_source b)
{
	lift_add(lifting, code, size, NO_REGISTER, a, b);
}

static inline void lift_unknown_flags(struct lifting *lifting)
{
	lift_flags(lifting, MICRO_FLAGS_UNKNOWN, 8, immediate(0), immediate(0));
}
