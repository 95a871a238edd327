/*
 * One machine instruction at a time: how long it is, where it sends control, and its assembly text.
 * Any build decodes aarch64. x86-64 needs Zydis, which is an optional feature of the build.
 */
#pragma once

#include <elf.h>

#include "base/base.h"

/* Machines are named as ELF names them: EM_X86_64 or EM_AARCH64. */
#ifdef __aarch64__
#define DECODE_HOST EM_AARCH64
#else
#define DECODE_HOST EM_X86_64
#endif

#define INSTRUCTION_MAX_LENGTH 15
#define INSTRUCTION_TEXT_SIZE 128

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_NOP,
	INSTRUCTION_PUSH,	   /* of a general register, on x86-64 */
	INSTRUCTION_LANDING_PAD,   /* endbr64, bti */
	INSTRUCTION_JUMP,	   /* has a target */
	INSTRUCTION_CONDITIONAL,   /* has a target */
	INSTRUCTION_CALL,	   /* has a target */
	INSTRUCTION_INDIRECT_JUMP, /* far jumps and returns from interrupts too */
	INSTRUCTION_INDIRECT_CALL,
	INSTRUCTION_RETURN,
	INSTRUCTION_SYSCALL,
	INSTRUCTION_TRAP, /* always raises an exception: int3, ud2, hlt, brk, udf */
};

enum instruction_flag {
	/* Some kernel refuses a uprobe on it, or takes one and then runs it wrongly. */
	INSTRUCTION_NO_UPROBE = 1,

	/* On aarch64, a trap between these two makes the store fail, and their loop endless. */
	INSTRUCTION_EXCLUSIVE_LOAD = 2,
	INSTRUCTION_EXCLUSIVE_STORE = 4,
};

struct instruction {
	u64 address;
	u64 target; /* of a direct branch */
	enum instruction_kind kind;
	u8 length;
	u8 flags; /* enum instruction_flag */
};

/* Whether this build can decode the code of @machine. */
bool decode_supported(int machine);

/*
 * Decodes the instruction at the start of @code, which runs at @address. Fails, with a length of 0,
 * if the bytes are no instruction, if it is longer than @size, or if the machine is unsupported.
 */
bool decode_instruction(int machine, const void *code, size_t size, u64 address,
			struct instruction *instruction);

/*
 * Writes the same instruction in the GNU assembler's syntax, or "(bad)". On aarch64, anything but a
 * branch needs Capstone, and is ".inst 0x..." without it.
 */
void decode_text(int machine, const void *code, size_t size, u64 address,
		 char text[INSTRUCTION_TEXT_SIZE]);

enum register_use {
	REGISTER_READ = 1,
	REGISTER_WRITTEN = 2
};

/* What the instruction itself does with the general register of that DWARF number. */
unsigned decode_register_use(int machine, const void *code, size_t size, unsigned number);

/* Whether the instruction may write to memory. */
bool decode_writes_memory(int machine, const void *code, size_t size);

/*
 * Whether it takes next to no time and cannot raise a signal, short of a stack overflow: it is
 * plain arithmetic or a move, and reaches no memory but the thread's own.
 */
bool decode_is_harmless(int machine, const void *code, size_t size, bool has_frame_pointer);

/* Whether it is a jump, call or return of any sort. A system call is not. */
static inline bool instruction_is_branch(enum instruction_kind kind)
{
	return kind >= INSTRUCTION_JUMP && kind <= INSTRUCTION_RETURN;
}

static inline bool instruction_is_call(enum instruction_kind kind)
{
	return kind == INSTRUCTION_CALL || kind == INSTRUCTION_INDIRECT_CALL;
}

static inline bool instruction_has_target(enum instruction_kind kind)
{
	return kind >= INSTRUCTION_JUMP && kind <= INSTRUCTION_CALL;
}
