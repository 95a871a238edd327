#include "why/replay/state.h"

void state_forget_flags(struct machine_state *state)
{
	state->flags_code = MICRO_FLAGS_UNKNOWN;
	state->flags_size = 0;
	state->registers[COMPARED_LEFT] = state->registers[COMPARED_RIGHT] = TRACKED_JUNK;
}

void state_start(struct machine_state *state, s64 stack_pointer)
{
	for (unsigned i = 0; i < ALL_REGISTERS; i++)
		state->registers[i] = TRACKED_JUNK;
	state->registers[STACK_POINTER] =
		(struct tracked){ .number = stack_pointer, .symbol = SYMBOL_STACK };
	state->slot_count = 0;
	state_forget_flags(state);
}

struct slot *state_find_slot(struct machine_state *state, u32 base, s64 offset)
{
	for (struct slot *slot = state->slots + state->slot_count; slot-- > state->slots;)
		if (slot->base == base && (u64)(offset - slot->offset) < slot->size)
			return slot;
	return NULL;
}

void state_forget_range(struct machine_state *state, u32 base, s64 start, s64 end)
{
	state_retain(slot, state,
		     slot->base != base || slot->offset >= end ||
			     slot->offset + slot->size <= start);
}

/* Memory that is forgotten may hold anything. A saved register that is forgotten may not. */
static void make_room(struct machine_state *state)
{
	state_retain(slot, state, slot->base < SYMBOL_FIRST_FREE || tracked_is_error(slot->value));
	if (state->slot_count > SLOT_LIMIT * 3 / 4)
		state_retain(slot, state, slot->base == SYMBOL_SAVED && slot->value.origin);
}

void state_add_slot(struct machine_state *state, struct slot slot)
{
	if (state->slot_count == SLOT_LIMIT)
		make_room(state);
	if (state->slot_count < SLOT_LIMIT)
		state->slots[state->slot_count++] = slot;
}

bool state_knows_object(const struct machine_state *state, u32 symbol)
{
	for (u32 i = 0; symbol >= SYMBOL_FIRST_FREE && i < state->slot_count; i++)
		if (state->slots[i].base == symbol)
			return true;
	return false;
}

u64 state_signature(const struct machine_state *state)
{
	u64 sum = 0;

	for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
		if (tracked_is_error(state->registers[i]))
			sum += hash_number(i + 1, state->registers[i].origin);
	for (const struct slot *slot = state->slots; slot < state->slots + state->slot_count;
	     slot++)
		if (tracked_is_error(slot->value))
			sum += hash_number(
				hash_number(MIN(slot->base, SYMBOL_FIRST_FREE), slot->offset),
				slot->value.origin);
	return sum;
}

/*
 * Two places are equal after a join if they were equal on both sides. So each pair of values that
 * meet gets one symbol, which is the old one if that is not taken.
 */
struct pair {
	u32 old_symbol, other_symbol;
	u64 old_number, other_number; /* of constants; for two symbols, 0 and their difference */
	u32 other_form;		      /* plus 1, if it differs from the old one; or 0 */
	u32 symbol;
};

struct joining {
	struct universe *universe;
	struct pair pairs[ALL_REGISTERS + SLOT_LIMIT];
	u32 pair_count;
	bool has_changed;
};

static u32 symbol_of_pair(struct joining *joining, struct pair pair, bool keeps_symbol)
{
	for (const struct pair *at = joining->pairs; at < joining->pairs + joining->pair_count;
	     at++) {
		if (at->old_symbol != pair.old_symbol)
			continue;
		if (at->other_symbol == pair.other_symbol && at->old_number == pair.old_number &&
		    at->other_number == pair.other_number && at->other_form == pair.other_form)
			return at->symbol;
		keeps_symbol &= at->symbol != pair.old_symbol;
	}
	pair.symbol = keeps_symbol ? pair.old_symbol : tracked_unknown(joining->universe, 0).symbol;
	joining->pairs[joining->pair_count++] = pair;
	return pair.symbol;
}

static bool fits_form(struct tracked value, enum tracked_form form)
{
	if (value.symbol != SYMBOL_NONE)
		return value.form == form;
	if (form == TRACKED_SIGNED_HALF)
		return (s64)value.number == (s32)value.number;
	return form == TRACKED_WHOLE ||
	       value.number <= (form == TRACKED_SMALL ? UINT16_MAX : UINT32_MAX);
}

static struct tracked widen(struct joining *joining, struct tracked old, struct tracked other)
{
	bool is_free = old.symbol >= SYMBOL_FIRST_FREE;
	struct pair pair = { old.symbol, other.symbol, old.number, other.number, 0, 0 };

	if (other.symbol == SYMBOL_JUNK || other.symbol == SYMBOL_LOW_BYTE)
		pair.other_number = joining->pair_count;
	if (old.symbol == SYMBOL_JUNK || old.symbol == SYMBOL_LOW_BYTE)
		pair.old_number = joining->pair_count;
	if (other.symbol >= SYMBOL_FIRST_FREE && other.form != old.form)
		pair.other_form = other.form + 1;
	if (is_free && (old.form == TRACKED_WHOLE || fits_form(other, old.form))) {
		pair.old_number = 0;
		pair.other_number -= old.number;
		old.symbol = symbol_of_pair(joining, pair, true);
		return old;
	}
	if (is_free || other.form != TRACKED_WHOLE)
		return tracked_unknown(joining->universe, 0);

	bool is_small = old.symbol == SYMBOL_NONE && other.symbol == SYMBOL_NONE &&
			(old.number | other.number) <= UINT8_MAX;

	return (struct tracked){ .symbol = symbol_of_pair(joining, pair, false),
				 .form = is_small ? TRACKED_SMALL : TRACKED_WHOLE };
}

static void join_value(struct joining *joining, struct tracked *value, struct tracked other)
{
	struct tracked old = *value;
	u32 origin = origins_unite(&joining->universe->origins, old.origin, other.origin);

	if (!origin && (old.symbol == SYMBOL_JUNK || other.symbol == SYMBOL_JUNK))
		*value = TRACKED_JUNK;
	else if (old.symbol >= SYMBOL_FIRST_FREE || old.symbol != other.symbol ||
		 old.number != other.number)
		*value = widen(joining, old, other);
	else
		value->is_input |= other.is_input;
	value->origin = origin;
	joining->has_changed |= memcmp(value, &old, sizeof(old)) != 0;
}

/* The slot of @other that @slot corresponds to, or NULL. It may give @slot another base. */
static const struct slot *find_partner(struct joining *joining, struct slot *slot,
				       struct machine_state *other)
{
	const struct slot *partner = NULL;

	if (slot->base < SYMBOL_FIRST_FREE)
		partner = state_find_slot(other, slot->base, slot->offset);
	for (u32 i = 0; slot->base >= SYMBOL_FIRST_FREE && i < joining->pair_count; i++) {
		const struct pair *pair = &joining->pairs[i];

		if (pair->old_symbol != slot->base || pair->other_number || pair->other_form ||
		    pair->other_symbol < SYMBOL_FIRST_FREE)
			continue;
		if ((partner = state_find_slot(other, pair->other_symbol, slot->offset))) {
			slot->base = pair->symbol;
			break;
		}
	}
	return partner && partner->offset == slot->offset && partner->size == slot->size ? partner :
											   NULL;
}

/* A slot can be paired only once its base has been, which may be the value of another slot. */
static void join_slots(struct joining *joining, struct machine_state *state,
		       struct machine_state *other)
{
	bool is_paired[SLOT_LIMIT] = {};
	u32 count = state->slot_count;

	for (bool goes_on = true; goes_on;) {
		goes_on = false;
		for (u32 i = 0; i < count; i++) {
			const struct slot *partner =
				is_paired[i] ? NULL :
					       find_partner(joining, &state->slots[i], other);

			if (partner) {
				join_value(joining, &state->slots[i].value, partner->value);
				goes_on = is_paired[i] = true;
			}
		}
	}
	state_retain(slot, state, is_paired[slot - state->slots]);
	joining->has_changed |= state->slot_count != count;
}

bool state_join(struct universe *universe, struct machine_state *state, struct machine_state *other)
{
	struct joining joining;

	joining.universe = universe;
	joining.pair_count = 0;
	joining.has_changed = false;
	if (state->flags_code != other->flags_code || state->flags_size != other->flags_size) {
		joining.has_changed = state->flags_code != MICRO_FLAGS_UNKNOWN;
		state_forget_flags(state);
		state_forget_flags(other);
	}
	for (unsigned i = 0; i < TEMPORARY_A; i++)
		join_value(&joining, &state->registers[i], other->registers[i]);
	join_slots(&joining, state, other);
	return joining.has_changed;
}
