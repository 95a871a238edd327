/*
 * Register allocation, by linear scan. A value whose lifetime crosses no call gets one of r3 to r5.
 * Any other is spilled to a word of its function's activation, where it also costs the verifier
 * nothing.
 */
#pragma once

#include "bpf/assembler.h"
#include "ir/ir.h"

struct home {
	bool in_register;
	u32 number; /* of the machine register, or of the word */
};

struct allocation {
	struct home *homes; /* by virtual register; parameter N is in word N */
	u32 word_count;
};

/* @resumed says, by block, where a new step can begin: no machine register survives that. */
struct allocation allocate_registers(struct arena *arena, const struct ir_function *function,
				     const bool *resumed);
