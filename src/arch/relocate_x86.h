/*
 * Rewrites x86-64 instructions to do the same at another address. Nothing that is emitted touches
 * the flags or the stack, unless the instruction does. Saving a register, and sending on a branch,
 * are the caller's to do. It needs a build with Zydis.
 */
#pragma once

#include "arch/code_buffer.h"
#include "arch/decode_machines.h"

enum x86_register {
	X86_RAX,
	X86_RCX,
	X86_RDX,
	X86_RBX,
	X86_RSP,
	X86_RBP,
	X86_RSI,
	X86_RDI,
	X86_R8,
};

struct x86_instruction {
	struct instruction basic;
	ZydisDecodedInstruction decoded;
	const u8 *bytes;
};

/* @instruction points into @bytes, which run at @address. */
bool x86_decode(struct x86_instruction *instruction, const u8 *bytes, size_t size, u64 address);

static inline u64 x86_next(const struct x86_instruction *instruction)
{
	return instruction->basic.address + instruction->basic.length;
}

/* Whether it has an operand that is relative to %rip, and where that points. */
bool x86_is_relative(const struct x86_instruction *instruction);
u64 x86_relative_address(const struct x86_instruction *instruction);

/* False for traps, far and 16-bit branches, and a few other rare instructions. */
bool x86_can_relocate(const struct x86_instruction *instruction);

/* Whether such an operand would be out of reach from somewhere in the next page of @buffer. */
bool x86_is_far(const struct code_buffer *buffer, const struct x86_instruction *instruction);

/* Emits a far instruction if it only computes an address, which takes no spare register. */
bool x86_emit_far_address(struct code_buffer *buffer, const struct x86_instruction *instruction);

/* A register, neither %rax nor %rcx, that it does not use and that can take the place of %rip. */
enum x86_register x86_spare_register(const struct x86_instruction *instruction);

/*
 * Emits an instruction that is no branch, at its original length. If it is far, @spare is its spare
 * register, which must hold x86_next() when the copy runs. Otherwise @spare is 0.
 */
void x86_emit_copy(struct code_buffer *buffer, const struct x86_instruction *instruction,
		   enum x86_register spare);

/* Emits code that loads %rcx with the target of an indirect jump, an indirect call or a return. */
void x86_emit_load_target(struct code_buffer *buffer, const struct x86_instruction *instruction);

void x86_emit_constant(struct code_buffer *buffer, enum x86_register to, u64 value);
