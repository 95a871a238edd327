/*
 * A kernel function as a graph of instructions, read from the running kernel while the function
 * tracer is on. So static keys, static calls and alternatives are as they ran, and it shows which
 * functions the tracer sees. Thunks count as the branches that they stand for.
 */
#pragma once

#include "base/vec.h"
#include "why/code/lift.h"
#include "why/code/memory.h"

enum step_kind {
	STEP_PLAIN,	/* goes on to .next */
	STEP_BRANCH,	/* goes to .taken if its condition holds, or else to .next */
	STEP_CALL,	/* of .callee, which is 0 if it is indirect */
	STEP_TAIL_CALL, /* the same; an indirect one may be a jump through a table instead */
	STEP_RETURN,
	STEP_TRAP, /* goes on to .next if it is only a warning */
	STEP_STOP, /* leads nowhere, or cannot be read */
};

struct code_step {
	struct instruction instruction;
	enum step_kind kind;
	struct code_step *next, *taken;
	u64 callee;
	u32 order;	 /* a step comes after all that lead to it, loops aside */
	bool is_join;	 /* several steps lead to it */
	bool is_implied; /* it is where a conditional branch out of the function goes */

	/* Filled in by step_lift(). */
	bool is_lifted;
	u8 op_count;
	const struct micro_op *ops;
	struct micro_condition condition;
	struct micro_source target;
};

struct procedure {
	const struct code_symbol *symbol;
	struct code_step *entry;
	struct map by_address;
	VEC(struct code_step *) steps;
	VEC(struct code_step *) table_targets; /* where a jump through a table may lead */
	bool is_traced;			       /* the function tracer reports each call of it */
	bool is_hooked; /* a BPF program, a live patch or a kprobe runs at its entry too */
	u32 last_order;
};

/* The function that begins at @address, or NULL. It lasts as long as @memory. */
struct procedure *procedure_at(struct kernel_memory *memory, u64 address);

/* Whether the function tracer reports calls of the function at @address. It decodes little. */
bool procedure_is_traced(struct kernel_memory *memory, u64 address);

/* The step at @address, which is added to the graph if nothing in the code leads there. */
struct code_step *procedure_reach(struct kernel_memory *memory, struct procedure *procedure,
				  u64 address);

void step_lift(struct kernel_memory *memory, struct code_step *step);

/* Whether any instruction has @number, as 32 bits, for an operand. */
bool procedure_mentions(struct kernel_memory *memory, struct procedure *procedure, s32 number);
