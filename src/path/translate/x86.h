/*
 * The code in one process's cache: how it is written, and what the program's state is at each of
 * its instructions. Places in it are offsets from its start. Code is never overwritten, but for the
 * targets of some jumps, so threads can go on running while more is added.
 */
#pragma once

#include "path/translate/share.h"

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

enum mark_kind {
	MARK_AT,       /* the program is about to run the instruction at .value */
	MARK_COPIED,   /* the same, for a run of instructions that are as long as the program's */
	MARK_STALE,    /* as MARK_AT, and the translation was found to be out of date */
	MARK_EXIT,     /* it has taken exit number .value, and not yet logged that */
	MARK_INDIRECT, /* the same, for the indirect branch that ends its block */
};

enum mark_flags {
	SAVED_RCX = 1, /* the program's value is in the struct shared_thread */
	SAVED_RAX = 2,
	AFTER_SYSCALL = 4, /* %rcx holds an address in the cache in place of the program's */
};

/* What holds from .offset up to the next mark. */
struct mark {
	u64 value;
	u32 offset;
	u8 kind, flags;
	u8 scratch; /* a register that is saved in .scratch, unless it is X86_RAX */
};

struct x86_code {
	struct share share;
	u32 used;
	u32 helper; /* where helper.S is */
	VEC(struct mark) marks;
};

static inline u64 x86_address(const struct x86_code *code, u32 offset)
{
	return code->share.address + offset;
}

/* These say what holds for the code that is emitted next. */
void x86_mark(struct x86_code *code, enum mark_kind kind, u64 value);
void x86_mark_flags(struct x86_code *code, unsigned flags);
void x86_mark_scratch(struct x86_code *code, enum x86_register scratch);

/* The mark that holds at @offset, which is below .used. */
struct mark x86_find_mark(const struct x86_code *code, u32 offset);

#define x86_emit(code, ...)                                                                        \
	x86_bytes(code, (const u8[]){ __VA_ARGS__ }, sizeof((u8[]){ __VA_ARGS__ }))
void x86_bytes(struct x86_code *code, const void *bytes, size_t size);
void x86_u32(struct x86_code *code, u32 number);
void x86_u64(struct x86_code *code, u64 number);
void x86_alignment(struct x86_code *code, u32 unit);

/* The last four bytes of an instruction that refers to @offset. */
void x86_relative(struct x86_code *code, u32 offset);

/* Moves between a register and a THREAD_* field. */
void x86_store(struct x86_code *code, enum x86_register from, u32 field);
void x86_load(struct x86_code *code, enum x86_register to, u32 field);
void x86_constant(struct x86_code *code, enum x86_register to, u64 value);

/* These save and restore whichever of SAVED_RCX and SAVED_RAX need it, and mark that. */
void x86_borrow(struct x86_code *code, unsigned registers);
void x86_give_back(struct x86_code *code, unsigned registers);

/* A jump, or one on x86 condition @condition. Each returns the place that x86_redirect() takes. */
u32 x86_jump(struct x86_code *code, u32 target);
u32 x86_conditional_jump(struct x86_code *code, u8 condition, u32 target);
void x86_redirect(struct x86_code *code, u32 jump, u32 target);

/* A two-byte jump, such as jrcxz, to where x86_land() is then called. */
u32 x86_short_jump(struct x86_code *code, u8 opcode);
void x86_land(struct x86_code *code, u32 short_jump);

enum {
	X86_JRCXZ = 0xe3,
	X86_JMP_SHORT = 0xeb,
};

/* Calls helper.S for @reason, a CALL_*. Afterwards no register is borrowed. */
void x86_helper_call(struct x86_code *code, u8 reason, u64 native_address);

/* Goes to the landing for the address in %cx and THREAD_TARGET, with %rcx borrowed. */
void x86_dispatch(struct x86_code *code);

/* Writes the start of a cache, where indirect branches go that have no landing. */
void x86_begin(struct x86_code *code);

/*
 * Exit stubs ask the recorder for the target of a direct branch. They are of one size and lie at
 * the cache's end, from the last downwards, so they need no marks.
 */
u32 x86_exit_stub(const struct x86_code *code, u32 number);
void x86_write_exit_stub(struct x86_code *code, u32 number, u64 native_address);
struct mark x86_find_exit_mark(const struct x86_code *code, u32 offset);
