/* What planning and stubs need of a machine. Any build has aarch64's. x86-64's needs Zydis. */
#pragma once

#include "arch/code_buffer.h"
#include "arch/decode.h"
#include "patch/plan/plan.h"

struct patch_machine {
	u64 reach;	/* of a jump */
	u32 jump_size;	/* in bytes, as the next is */
	u32 short_size; /* of a jump to an island */

	/* Adds the plan's regions, and sets each spot's .before or .refusal. */
	void (*place)(struct patch_plan *plan);

	void (*emit_jump)(struct code_buffer *buffer, u64 target);
	void (*emit_short_jump)(struct code_buffer *buffer, u64 target);

	/* Emits the instruction in @bytes. If it is a direct branch, it goes to its .target. */
	void (*emit_moved)(struct code_buffer *buffer, const u8 *bytes,
			   const struct instruction *instruction);

	/* The three parts of a call of the trampoline. The record goes between the last two. */
	void (*emit_lower_stack)(struct code_buffer *buffer, bool is_go);
	u32 (*emit_call)(struct code_buffer *buffer); /* gives the offset that it returns to */
	void (*emit_raise_stack)(struct code_buffer *buffer, bool is_go);
};

extern const struct patch_machine patch_x86, patch_aarch64;

/* NULL if this build cannot patch code of that machine. */
const struct patch_machine *patch_machine_find(int machine);
