/* The program's instructions that make one block, and what the translator must know of each. */
#pragma once

#include "arch/decode_machines.h"
#include "path/translate/cache.h"

struct source_instruction {
	struct instruction basic;
	ZydisDecodedInstruction decoded;
	const u8 *bytes;
};

struct source {
	u8 bytes[BLOCK_SPAN + INSTRUCTION_MAX_LENGTH];
	u64 start, end;
	size_t count;
	struct source_instruction instructions[BLOCK_INSTRUCTIONS];
};

/* Reads up to a branch that is always taken, or up to an instruction that must be stepped. */
void source_read(struct source *source, const struct space *space, u64 start, u64 limit);

static inline u64 source_next(const struct source_instruction *instruction)
{
	return instruction->basic.address + instruction->basic.length;
}

/* Whether it has an operand that is relative to %rip, and where that points. */
bool source_is_relative(const struct source_instruction *instruction);
u64 source_relative_address(const struct source_instruction *instruction);

/* A register, neither %rax nor %rcx, that it does not use and that can take the place of %rip. */
enum x86_register source_spare_register(const struct source_instruction *instruction);

bool source_touches_memory(const struct source_instruction *instruction);

/* Whether it may write to memory other than the stack. */
bool source_may_write_code(const struct source_instruction *instruction);

/*
 * The constant address that instruction @index stores in memory, if that could be the descriptor of
 * a restartable sequence; or 0.
 */
u64 source_stored_descriptor(const struct source *source, size_t index);
