/* How a program makes a system call: where its arguments are, and how wide. */
#pragma once

#include "base/base.h"

enum syscall_abi {
	ABI_NATIVE,
	ABI_COMPAT, /* i386 on x86-64, and arm on aarch64 */
	ABI_COUNT
};

enum {
	SYSCALL_REGISTERS = 6
};

/* These are offsets in the kernel's struct pt_regs. */
#ifdef __x86_64__

enum {
	SYSCALL_NUMBER_OFFSET = 120, /* orig_ax */
	COMPAT_PAIRS_ARE_EVEN = false,
	COMPAT_BIT = 1, /* TS_COMPAT, which `int $0x80` sets in a 64-bit program too */
};
#define COMPAT_MEMBER "status"
#define NATIVE_OFFSETS 112, 104, 96, 56, 72, 64
#define COMPAT_OFFSETS 40, 88, 96, 104, 112, 32

#else

enum {
	SYSCALL_NUMBER_OFFSET = 280, /* syscallno */
	COMPAT_PAIRS_ARE_EVEN = true,
	COMPAT_BIT = 22, /* TIF_32BIT */
};
#define COMPAT_MEMBER "flags"

/* The first is orig_x0, because x0 is overwritten by the result. */
#define NATIVE_OFFSETS 272, 8, 16, 24, 32, 40
#define COMPAT_OFFSETS NATIVE_OFFSETS

#endif

/* The offset of argument register @index, counting from 0. */
static inline unsigned syscall_register_offset(enum syscall_abi abi, unsigned index)
{
	static const u16 offsets[ABI_COUNT][SYSCALL_REGISTERS] = { { NATIVE_OFFSETS },
								   { COMPAT_OFFSETS } };

	return offsets[abi][index];
}

static inline unsigned syscall_word_size(enum syscall_abi abi)
{
	return abi == ABI_COMPAT ? sizeof(u32) : sizeof(u64);
}

/* What a type letter of decoders.def and syscalls.def stands for. */
struct scalar {
	unsigned width; /* in bits; 0 if the letter is no type */
	bool is_signed;
};

static inline struct scalar scalar_of(char letter, enum syscall_abi abi)
{
	static const char letters[] = "bhuiQqLlps";
	static const u8 widths[] = { 8, 16, 32, 32, 64, 64, 0, 0, 0, 0 };
	const char *found = letter ? strchr(letters, letter) : NULL;

	if (!found)
		return (struct scalar){};
	return (struct scalar){ widths[found - letters] ?: syscall_word_size(abi) * 8,
				strchr("iql", letter) != NULL };
}
