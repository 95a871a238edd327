/*
 * Rewrites aarch64 instructions to do the same at another address. Nothing that is emitted touches
 * the flags. A call leaves its original return address in x30.
 */
#pragma once

#include "arch/code_buffer.h"

enum {
	AARCH64_BRANCH_REACH = 128 << 20,
	AARCH64_RELOCATED_LIMIT = 32, /* the most bytes that one instruction becomes */
};

/* False for a call through x30 that authenticates it, which leaves no register to work with. */
bool aarch64_can_relocate(u32 word);

/* Whether an indirect branch may land on it in a page that BTI guards: bti, paciasp or pacibsp. */
bool aarch64_is_landing_pad(u32 word);

/* The target of every branch must be within AARCH64_BRANCH_REACH of @buffer. */
void aarch64_emit_relocated(struct code_buffer *buffer, u32 word, u64 address);
void aarch64_emit_jump(struct code_buffer *buffer, u64 target);
