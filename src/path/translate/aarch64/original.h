/* The program's instructions that make one block, and what the translator must know of each. */
#pragma once

#include "path/translate/cache.h"

struct a64_original {
	u64 start, end;
	size_t count;
	u32 words[BLOCK_SPAN / 4];
	struct instruction instructions[BLOCK_INSTRUCTIONS];
};

/*
 * Reads up to a branch that is always taken or that @plan follows, or up to an instruction that
 * cannot be part of the block.
 */
void original_read(struct a64_original *original, const struct cache *cache,
		   const struct block_plan *plan, const struct space_mapping *mapping);

/* A bit for each general register that it may name. It errs towards more. */
u32 original_registers(u32 word);

static inline bool original_touches_memory(u32 word)
{
	return (word & 0x0a000000) == 0x08000000;
}

static inline bool original_loads_literal(u32 word)
{
	return (word & 0x3b000000) == 0x18000000;
}

/* Whether it is adr or adrp. */
static inline bool original_makes_address(u32 word)
{
	return (word & 0x1f000000) == 0x10000000;
}

/* What either of those kinds of instruction refers to, if it is at @address. */
u64 original_relative_address(u32 word, u64 address);

/*
 * The constant address that instruction @index stores in memory, if that could be the descriptor of
 * a restartable sequence; or 0.
 */
u64 original_stored_descriptor(const struct a64_original *original, size_t index);
