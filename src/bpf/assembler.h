/* Writes the instructions of one BPF function. All arithmetic is on 64 bits. */
#pragma once

#include "base/vec.h"
#include "bpf/code.h"

enum bpf_register {
	R0,
	R1,
	R2,
	R3,
	R4,
	R5,
	R6,
	R7,
	R8,
	R9,
	R10
};

/* Zeroed but for the arena, it is empty. */
struct assembler {
	struct arena *arena;
	VEC(struct bpf_insn) instructions;
	VEC(struct reference) references;
	VEC(u32) labels; /* where each is placed */
	VEC(struct jump) jumps;
};

struct jump {
	u32 instruction, label;
};

static inline bool fits_immediate(s64 value)
{
	return value == (s32)value;
}

void asm_instruction(struct assembler *as, u8 opcode, u8 to, u8 from, s16 offset, s32 immediate);

/* @operation is BPF_ADD, BPF_MOV and so on. */
void asm_alu(struct assembler *as, u8 operation, u8 to, u8 from);
void asm_alu_constant(struct assembler *as, u8 operation, u8 to, s32 value);
void asm_move(struct assembler *as, u8 to, u8 from);
void asm_constant(struct assembler *as, u8 to, s64 value);

/* Words of memory. */
void asm_load(struct assembler *as, u8 to, u8 base, s16 offset);
void asm_store(struct assembler *as, u8 base, s16 offset, u8 from);
void asm_store_constant(struct assembler *as, u8 base, s16 offset, s32 value);

u32 asm_label(struct assembler *as);
void asm_place(struct assembler *as, u32 label);
void asm_jump(struct assembler *as, u32 label);

/* @condition is BPF_JEQ and so on. */
void asm_branch(struct assembler *as, u8 condition, u8 left, u8 right, u32 label);
void asm_branch_constant(struct assembler *as, u8 condition, u8 left, s32 right, u32 label);

void asm_helper(struct assembler *as, enum bpf_func_id helper);
void asm_call(struct assembler *as, u32 function);
void asm_return(struct assembler *as, s32 value);

/* Does nothing on a kernel that cannot. */
void asm_kfunc(struct assembler *as, enum kfunc kfunc);

/*
 * Makes r0 a pointer to the kernel address in r1, through which a load that faults gives 0. For
 * any other address, or on a kernel that cannot, it jumps to @otherwise.
 */
void asm_kernel_pointer(struct assembler *as, u32 otherwise);

/* Copies a function, so that it goes on with the next instruction in place of returning. */
void asm_inline(struct assembler *as, const struct bpf_function *function);

void asm_function_address(struct assembler *as, u8 to, u32 function);

/* A pointer to the heap's byte at @offset. */
void asm_heap_address(struct assembler *as, u8 to, u32 offset);

/* Resolves the jumps, and leaves the assembler empty. */
struct bpf_function asm_finish(struct assembler *as, const char *name, const char *signature);
