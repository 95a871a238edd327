/*
 * What is known of the registers and of memory at one point of a path. A value is a constant, or a
 * symbol: a number that is not known, but is the same wherever that symbol appears in the state.
 */
#pragma once

#include "why/replay/origin.h"

enum {
	SYMBOL_NONE,	  /* a constant */
	SYMBOL_STACK,	  /* the stack pointer at the start of the system call */
	SYMBOL_ARGUMENTS, /* the address of the user's saved registers */
	SYMBOL_JUNK,	  /* of no use to the function: it equals nothing, not even itself */
	SYMBOL_LOW_BYTE,  /* only the low byte is known, and is .number */
	SYMBOL_SAVED,	  /* the base of the slots that keep each caller's own registers */
	SYMBOL_FIRST_FREE,

	SLOT_LIMIT = 384,
};

enum tracked_form {
	TRACKED_WHOLE,
	TRACKED_LOW_HALF,    /* the symbol's low 32 bits */
	TRACKED_SIGNED_HALF, /* the same, with their sign */
	TRACKED_SMALL,	     /* the whole of a symbol that is below 65,536 */
};

struct tracked {
	u64 number; /* the constant, or what is added to the symbol */
	u32 symbol;
	u32 origin : 29;  /* 0 unless it is the error, or may be */
	u32 form : 2;	  /* enum tracked_form */
	u32 is_input : 1; /* a constant that does not follow from this function's code alone */
};

#define TRACKED_JUNK ((struct tracked){ .symbol = SYMBOL_JUNK })

/* Some bytes of memory, at an offset from a symbol. */
struct slot {
	struct tracked value;
	u32 base, size;
	s64 offset;
};

struct machine_state {
	struct tracked registers[ALL_REGISTERS];
	u8 flags_code, flags_size; /* of the operation on COMPARED_LEFT and COMPARED_RIGHT */
	u32 slot_count;
	struct slot slots[SLOT_LIMIT]; /* last: a state that is kept has room only for its own */
};

/* What all the states of one replay share. */
struct universe {
	struct kernel_memory *memory;
	struct origins origins;
	s32 error; /* negative */
	u32 symbol_count;
};

static inline struct tracked tracked_constant(u64 number)
{
	return (struct tracked){ .number = number };
}

static inline struct tracked tracked_unknown(struct universe *universe, u32 origin)
{
	return (struct tracked){ .symbol = SYMBOL_FIRST_FREE + universe->symbol_count++,
				 .origin = origin };
}

/* Whether it is the error for certain. */
static inline bool tracked_is_error(struct tracked value)
{
	return value.symbol == SYMBOL_NONE && value.origin;
}

static inline size_t state_size(const struct machine_state *state)
{
	return offsetof(struct machine_state, slots) + state->slot_count * sizeof(struct slot);
}

static inline void state_copy(struct machine_state *to, const struct machine_state *from)
{
	memcpy(to, from, state_size(from));
}

/* The registers and then the slots, by one index. */
static inline u32 state_value_count(const struct machine_state *state)
{
	return ALL_REGISTERS + state->slot_count;
}

static inline struct tracked *state_value(struct machine_state *state, u32 index)
{
	return index < ALL_REGISTERS ? &state->registers[index] :
				       &state->slots[index - ALL_REGISTERS].value;
}

/* Nothing is known but the stack pointer. */
void state_start(struct machine_state *state, s64 stack_pointer);
void state_forget_flags(struct machine_state *state);

/* The slot that holds the byte at @offset, or NULL. */
struct slot *state_find_slot(struct machine_state *state, u32 base, s64 offset);
void state_add_slot(struct machine_state *state, struct slot slot);
void state_forget_range(struct machine_state *state, u32 base, s64 start, s64 end);

/* Removes each @slot for which @is_kept is false. */
#define state_retain(slot, state, is_kept)                                                         \
	({                                                                                         \
		u32 state_kept_ = 0;                                                               \
		for (struct slot * (slot) = (state)->slots;                                        \
		     (slot) < (state)->slots + (state)->slot_count; (slot)++)                      \
			if (is_kept)                                                               \
				(state)->slots[state_kept_++] = *(slot);                           \
		(state)->slot_count = state_kept_;                                                 \
	})

/* Whether anything is known of the heap object that @symbol points to. */
bool state_knows_object(const struct machine_state *state, u32 symbol);

/*
 * A hash of which places hold the error, and from where. States that differ in it are kept apart,
 * and all others are joined. That keeps the paths that matter distinct, and their number small.
 */
u64 state_signature(const struct machine_state *state);

/* Widens @state to cover @other too, and gives whether that changed it. */
bool state_join(struct universe *universe, struct machine_state *state,
		struct machine_state *other);
