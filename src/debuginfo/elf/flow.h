/* The instructions of one function, and the ways that control can pass between them. */
#pragma once

#include "arch/decode.h"
#include "base/ranges.h"
#include "debuginfo/elf/object.h"

struct flow {
	VEC(struct instruction) instructions; /* by address */
	bool *is_target;	  /* of a branch in the function, for each instruction */
	bool resumes_after_traps; /* as a kernel does after a warning */
};

/*
 * Decodes @ranges. Returns NULL unless every byte belongs to an instruction and every internal
 * branch lands on the start of one. So a breakpoint is safe at each address in a flow.
 */
const struct flow *flow_decode(struct object *object, const struct ranges *ranges,
			       struct arena *arena);

/* Decodes one instruction. The caller must know that one begins at @address. */
bool flow_instruction(struct object *object, u64 address, struct instruction *instruction);

/* The same at a function's @entry, skipping a landing pad. */
bool flow_first_instruction(struct object *object, u64 entry, struct instruction *first);

/* The index of the instruction that begins at @address, or -1. */
ssize_t flow_find(const struct flow *flow, u64 address);

/* Whether control can go on to whatever follows @instruction in memory. */
bool flow_continues(const struct flow *flow, const struct instruction *instruction);

/*
 * Marks in @reached each instruction that can run after number @from. The search does not continue
 * past an instruction that is marked in @stops. Both arrays have an element for each instruction.
 */
void flow_follow(const struct flow *flow, size_t from, const bool *stops, bool *reached);

/* The same from @entry, and from whatever only a jump table or an exception can lead to. */
void flow_follow_all(const struct flow *flow, u64 entry, const bool *stops, bool *reached);
