/*
 * From IR instructions to BPF instructions. r0 to r2 are scratch, r3 to r5 are allocated, and the
 * rest have fixed roles throughout a step.
 */
#pragma once

#include "bpf/allocate.h"

enum {
	CONTEXT = R6,
	ACTIVATION = R7, /* a pointer to it */
	FRAME = R8,	 /* a pointer to it */
	ACTIVATION_REF = R9,
};

/* One call of a function, on the frame's stack. Its IR_SLOT places follow its words. */
struct activation {
	u64 resume; /* the step that its caller continues at */
	ref caller;
	u64 words[];
};

struct emitter {
	struct assembler *as;
	u64 heap_mask; /* settings.word_mask */
	struct allocation allocation;
	bool frameless; /* a guard, whose words are on the BPF stack */
};

static inline u32 activation_slots(const struct allocation *allocation)
{
	return sizeof(struct activation) + allocation->word_count * sizeof(u64);
}

/* Any instruction that does not end a block. */
void emit_instruction(struct emitter *emitter, const struct ir_instruction *instruction);

/* Jumps to @label if @test, an IR_BRANCH or a comparison, comes out as @when. */
void emit_branch(struct emitter *emitter, const struct ir_instruction *test, bool when, u32 label);

/* Stores @value at @offset from the pointer in @base. Uses r0. */
void emit_store(struct emitter *emitter, u8 base, s16 offset, struct operand value);

/* Points @to at the word whose ref is in @place, which is masked. */
void emit_heap_pointer(struct emitter *emitter, u8 to, u8 place);
