/* The pieces that generated code is made of. Places are offsets from the start of the cache. */
#pragma once

#include "path/translate/aarch64/saved.h"
#include "path/translate/backend.h"

/* The .flags of a mark. Its .scratch, unless that is 0, is the register saved in THREAD_SCRATCH. */
enum {
	SAVED_PAIR = 1, /* the program's x16 and x17 are in THREAD_PAIR */
	SAVED_X15 = 2,
	X18_IS_LIVE = 4, /* the program's is in the register, and not yet in THREAD_X18 */
};

enum a64_register {
	A64_X15 = 15,
	A64_X16,
	A64_X17,
	A64_BASE, /* x18, which points at the struct shared_thread */
	A64_LINK = 30,
	A64_ZERO, /* or the stack pointer */
};

/* Instructions, with 0 in the fields that are to be filled in. */
#define A64_B 0x14000000U
#define A64_CBZ 0xb4000000U
#define A64_CBNZ 0xb5000000U
#define A64_ADR 0x10000000U
#define A64_LDR_LITERAL 0x58000000U
#define A64_EOR 0xca000000U

enum {
	HELPER_OFFSET = 128
};

/* Places in helper.S. From each on, more or less of the program's state is in memory. */
extern const u8 helper_start[], helper_linked[], helper_saved[], helper_vectors_saved[],
	helper_faults_saved[], helper_vectors_restored[], helper_end[];

void a64_emit(struct cache_code *code, u32 word);

/* The same, with @target in the field of 19 bits that most instructions have for a label. */
void a64_emit_near(struct cache_code *code, u32 word, u32 target);

/* Returns the place that backend_redirect() takes. */
u32 a64_jump(struct cache_code *code, u32 target);

void a64_move(struct cache_code *code, unsigned to, unsigned from);
void a64_constant(struct cache_code *code, unsigned to, u64 value);

/* The same in one instruction, which takes a literal. */
void a64_load_literal(struct cache_code *code, unsigned to, u64 value);

/* Move between a register and a THREAD_* field. @base holds what x18 otherwise does. */
void a64_store(struct cache_code *code, unsigned from, unsigned base, u32 field);
void a64_load(struct cache_code *code, unsigned to, unsigned base, u32 field);

/* These save and restore x16 and x17, if they need it, and mark that. */
void a64_borrow(struct cache_code *code, unsigned base);
void a64_give_back(struct cache_code *code, unsigned base);

/* Calls helper.S for @reason, a CALL_*. Afterwards the pair is borrowed. */
void a64_helper_call(struct cache_code *code, u32 reason, u64 native_address);

/* Goes to the landing for the key in x16 and THREAD_TARGET, with the pair borrowed. */
void a64_dispatch(struct cache_code *code);
