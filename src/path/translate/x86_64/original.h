/* The program's instructions that make one block, and what the translator must know of each. */
#pragma once

#include "arch/relocate_x86.h"
#include "path/translate/cache.h"

struct original {
	u8 bytes[BLOCK_SPAN + INSTRUCTION_MAX_LENGTH];
	u64 start, end;
	size_t count;
	struct x86_instruction instructions[BLOCK_INSTRUCTIONS];
};

/*
 * Reads up to a branch that is always taken or that @plan follows, or up to an instruction that
 * cannot be part of the block.
 */
void original_read(struct original *original, const struct cache *cache,
		   const struct block_plan *plan, const struct space_mapping *mapping);

bool original_touches_memory(const struct x86_instruction *instruction);

/* Whether it may write to memory other than the stack. */
bool original_may_write_code(const struct x86_instruction *instruction);

/*
 * The constant address that instruction @index stores in memory, if that could be the descriptor of
 * a restartable sequence; or 0.
 */
u64 original_stored_descriptor(const struct original *original, size_t index);
