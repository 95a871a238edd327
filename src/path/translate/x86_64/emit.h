/* The pieces that generated code is made of. Places are offsets from the start of the cache. */
#pragma once

#include "arch/relocate_x86.h"
#include "path/translate/backend.h"
#include "path/translate/x86_64/saved.h"

/* The .flags of a mark. Its .scratch, unless that is 0, is the register saved in THREAD_SCRATCH. */
enum {
	SAVED_RCX = 1, /* the program's value is in THREAD_RCX */
	SAVED_RAX = 2,
	AFTER_SYSCALL = 4, /* %rcx holds an address in the cache in place of the program's */
};

enum {
	HELPER_OFFSET = 128
};

/* Places in helper.S. From each on, more of the program's state is in the struct shared_thread. */
extern const u8 helper_start[], helper_linked[], helper_saved[], helper_flags_saved[], helper_end[];

void x86_alignment(struct cache_code *code, u32 unit);

/* The last four bytes of an instruction that refers to @offset. */
void x86_relative(struct cache_code *code, u32 offset);

/* Moves between a register and a THREAD_* field. */
void x86_store(struct cache_code *code, enum x86_register from, u32 field);
void x86_load(struct cache_code *code, enum x86_register to, u32 field);

/* These save and restore whichever of SAVED_RCX and SAVED_RAX need it, and mark that. */
void x86_borrow(struct cache_code *code, unsigned registers);
void x86_give_back(struct cache_code *code, unsigned registers);

/* A jump, or one on x86 @condition. Each returns the place that backend_redirect() takes. */
u32 x86_jump(struct cache_code *code, u32 target);
u32 x86_conditional_jump(struct cache_code *code, u8 condition, u32 target);

/* A two-byte jump, such as jrcxz, to where x86_land() is then called. */
u32 x86_short_jump(struct cache_code *code, u8 opcode);
void x86_land(struct cache_code *code, u32 short_jump);

/* Such a jump, if %rcx holds @value. It spoils %rcx. */
u32 x86_jump_if_equal(struct cache_code *code, u64 value);

enum {
	X86_JRCXZ = 0xe3,
	X86_JMP_SHORT = 0xeb,
};

/* Calls helper.S for @reason, a CALL_*. Afterwards no register is borrowed. */
void x86_helper_call(struct cache_code *code, u8 reason, u64 native_address);

/* Goes to the landing for the address in %cx and THREAD_TARGET, with %rcx borrowed. */
void x86_dispatch(struct cache_code *code);
