/*
 * The error is taken to be a constant that is moved about, or that is made from a flag by negating,
 * masking or offsetting. Other arithmetic on unknown numbers never gives it.
 */
#include "why/replay/execute.h"

#include "arch/registers.h"

enum {
	HIGHEST_ERROR = 4095
};

static u64 low_bytes(u64 number, unsigned size)
{
	return size >= 8 ? number : number & ((1ULL << 8 * size) - 1);
}

static s64 with_sign(u64 number, unsigned size)
{
	return size >= 8 ? (s64)number : (s64)(number << (64 - 8 * size)) >> (64 - 8 * size);
}

static bool is_constant(struct tracked value)
{
	return value.symbol == SYMBOL_NONE;
}

static bool is_error_number(const struct execution *at, u64 number)
{
	return (s32)number == at->universe->error && (number >> 32 == 0 || (s64)number >> 32 == -1);
}

static u32 origin_here(const struct execution *at, enum origin_kind kind)
{
	return origins_add(&at->universe->origins,
			   (struct origin){ kind, at->frame, at->step, .handed_over = NULL });
}

static struct tracked unknown(const struct execution *at, enum tracked_form form)
{
	struct tracked value = tracked_unknown(at->universe, 0);

	value.form = form;
	return value;
}

static struct tracked made_here(const struct execution *at, u64 number)
{
	struct tracked value = tracked_constant(number);

	if (is_error_number(at, number))
		value.origin = origin_here(at, ORIGIN_MADE);
	return value;
}

/* Notes the call through which a callee first gets an error that one of its callers has made. */
static struct tracked receive(const struct execution *at, struct tracked value)
{
	if (!tracked_is_error(value))
		return value;

	struct origin origin = *origin_of(&at->universe->origins, value.origin);
	const struct replay_frame *frame = at->frame;

	if (origin.kind != ORIGIN_MADE || origin.handed_over)
		return value;
	while (frame && frame->parent != origin.frame)
		frame = frame->parent;
	if (frame) {
		origin.handed_over = frame->site;
		value.origin = origins_add(&at->universe->origins, origin);
	}
	return value;
}

/* Bits above @size may hold anything. */
static struct tracked fetch(const struct execution *at, struct micro_source source, unsigned size)
{
	if (source.number == NO_REGISTER)
		return tracked_constant(source.constant);

	struct tracked value = at->state->registers[source.number];

	if (value.symbol == SYMBOL_LOW_BYTE && size == 1)
		value.symbol = SYMBOL_NONE;
	else if (value.symbol == SYMBOL_LOW_BYTE)
		return unknown(at, TRACKED_WHOLE);
	return receive(at, value);
}

/* The same, where a constant operand is a value in its own right. */
static struct tracked fetch_value(const struct execution *at, struct micro_source source,
				  unsigned size)
{
	return source.number == NO_REGISTER ? made_here(at, low_bytes(source.constant, size)) :
					      fetch(at, source, size);
}

static struct tracked extend(const struct execution *at, struct tracked value, unsigned size,
			     bool is_signed)
{
	if (size >= 8)
		return value;
	if (is_constant(value)) {
		value.number = is_signed ? (u64)with_sign(value.number, size) :
					   low_bytes(value.number, size);
		if (!is_error_number(at, value.number))
			value.origin = 0;
		else if (size < 4 && !value.origin)
			value.origin = origin_here(at, ORIGIN_MADE);
		return value;
	}
	if (size < 4 && !is_signed)
		return unknown(at, TRACKED_SMALL);
	if (size < 4)
		return tracked_unknown(at->universe,
				       value.origin ?: origin_here(at, ORIGIN_COMPUTED));
	if (value.symbol < SYMBOL_FIRST_FREE || value.number)
		return unknown(at, TRACKED_LOW_HALF);
	if (value.form != TRACKED_SMALL)
		value.form = is_signed ? TRACKED_SIGNED_HALF : TRACKED_LOW_HALF;
	return value;
}

static u64 calculate(enum micro_code code, unsigned size, u64 a, u64 b)
{
	unsigned shift = b & (size == 8 ? 63 : 31);

	switch (code) {
	case MICRO_ADD:
		return a + b;
	case MICRO_SUBTRACT:
		return a - b;
	case MICRO_MULTIPLY:
		return a * b;
	case MICRO_AND:
		return a & b;
	case MICRO_OR:
		return a | b;
	case MICRO_XOR:
		return a ^ b;
	case MICRO_SHIFT_LEFT:
		return a << shift;
	case MICRO_SHIFT_RIGHT:
		return low_bytes(a, size) >> shift;
	default:
		return with_sign(a, size) >> shift;
	}
}

static struct tracked combine_constants(const struct execution *at, const struct micro_op *op,
					struct tracked a, struct tracked b)
{
	u64 number = low_bytes(calculate(op->code, op->size, a.number, b.number), op->size);
	struct tracked result = made_here(at, number);

	if (result.origin && (a.origin || b.origin))
		result.origin = a.origin ?: b.origin;
	result.is_input = a.is_input | b.is_input;
	return result;
}

static bool is_small(const struct micro_op *op, struct tracked a, s64 b)
{
	if (op->code == MICRO_SHIFT_RIGHT)
		return (b & 63) >= (op->size == 8 ? 48 : 16);
	return b > 0 && b <= UINT16_MAX &&
	       (op->code == MICRO_AND ||
		(a.form == TRACKED_SMALL && (op->code == MICRO_OR || op->code == MICRO_XOR)));
}

/* @a is not a constant, and @b is. */
static struct tracked combine_with_constant(const struct execution *at, const struct micro_op *op,
					    struct tracked a, s64 b)
{
	enum micro_code code = op->code;
	bool is_pointer = op->size == 8 && a.form == TRACKED_WHOLE && a.symbol != SYMBOL_JUNK;

	if (code == MICRO_SUBTRACT) {
		code = MICRO_ADD;
		b = -(u64)b;
	}
	if ((code == MICRO_AND && !b) || (code == MICRO_OR && b == -1))
		return made_here(at, low_bytes(b, op->size));
	if (b == (code == MICRO_AND ? -1 : code == MICRO_MULTIPLY))
		return extend(at, a, op->size, false);
	if (is_pointer && (code == MICRO_ADD || (code == MICRO_AND && a.symbol == SYMBOL_STACK)))
		return (struct tracked){ .number = calculate(code, 8, a.number, b),
					 .symbol = a.symbol };
	if (op->size >= 4 && b < 0 && b >= -HIGHEST_ERROR &&
	    (code == MICRO_AND ? b == at->universe->error : a.form == TRACKED_SMALL))
		return tracked_unknown(at->universe, origin_here(at, ORIGIN_COMPUTED));
	if (is_small(op, a, b))
		return unknown(at, TRACKED_SMALL);
	if (code == MICRO_SHIFT_SIGNED && at->universe->error == -1)
		return tracked_unknown(at->universe, a.origin ?: origin_here(at, ORIGIN_COMPUTED));

	/* ERR_PTR() values are sometimes tagged, and untagged again. */
	return tracked_unknown(at->universe, code == MICRO_AND || code == MICRO_OR ? a.origin : 0);
}

static struct tracked combine(const struct execution *at, const struct micro_op *op)
{
	struct tracked a = fetch(at, op->a, op->size), b = fetch(at, op->b, op->size);
	bool commutes = op->code != MICRO_SUBTRACT && op->code < MICRO_SHIFT_LEFT;

	if (is_constant(a) && is_constant(b))
		return combine_constants(at, op, a, b);
	if (is_constant(b))
		return combine_with_constant(at, op, a, with_sign(b.number, op->size));
	if (is_constant(a) && commutes)
		return combine_with_constant(at, op, b, with_sign(a.number, op->size));
	if (is_constant(a) && !a.number && op->code == MICRO_SUBTRACT)
		return tracked_unknown(at->universe, b.origin ?: origin_here(at, ORIGIN_COMPUTED));

	/* As in `err |= put_user()`. */
	if (op->code == MICRO_OR)
		return tracked_unknown(at->universe,
				       origins_unite(&at->universe->origins, a.origin, b.origin));
	return unknown(at, op->size == 4 ? TRACKED_LOW_HALF : TRACKED_WHOLE);
}

static struct tracked insert(const struct execution *at, const struct micro_op *op)
{
	struct tracked old = at->state->registers[op->to], part = fetch(at, op->a, op->size);
	u64 bits = low_bytes(part.number, op->size);

	if (!is_constant(part))
		return unknown(at, TRACKED_WHOLE);
	if (!is_constant(old))
		return (struct tracked){ .number = (u8)bits,
					 .symbol = SYMBOL_LOW_BYTE,
					 .is_input = part.is_input };

	struct tracked result =
		tracked_constant(old.number - low_bytes(old.number, op->size) + bits);

	result.is_input = old.is_input | part.is_input;
	return result;
}

static struct replay_frame *frame_holding(const struct execution *at, s64 offset)
{
	struct replay_frame *frame = at->frame;

	while (frame->parent && offset >= frame->stack_top)
		frame = frame->parent;
	return frame;
}

/* Whether code that the replay does not go through could have its address. */
static bool is_exposed(const struct execution *at, const struct slot *slot)
{
	if (slot->base != SYMBOL_STACK)
		return slot->base >= SYMBOL_FIRST_FREE;
	return slot->offset >= frame_holding(at, slot->offset)->exposed_from;
}

static void expose(const struct execution *at, struct tracked value)
{
	if (value.symbol == SYMBOL_STACK) {
		struct replay_frame *frame = frame_holding(at, value.number);

		frame->exposed_from = MIN(frame->exposed_from, (s64)value.number);
	}
}

static void rule_out_error(struct machine_state *state, u32 symbol)
{
	for (u32 i = 0; i < state_value_count(state); i++)
		if (state_value(state, i)->symbol == symbol)
			state_value(state, i)->origin = 0;
}

/* A pointer that is used is no ERR_PTR(). */
static struct tracked dereference(const struct execution *at, const struct micro_op *op)
{
	struct tracked address = fetch(at, op->a, 8);

	if (address.origin && !is_constant(address))
		rule_out_error(at->state, address.symbol);
	address.number += op->offset;
	return address.form == TRACKED_WHOLE ? address : TRACKED_JUNK;
}

/* Whether the error has been stored through a pointer that might lead to @slot as well. */
static bool may_be_aliased(const struct machine_state *state, const struct slot *slot)
{
	for (const struct slot *other = state->slots; other < state->slots + state->slot_count;
	     other++)
		if (other->base >= SYMBOL_FIRST_FREE && other->base != slot->base &&
		    other->size == slot->size && tracked_is_error(other->value))
			return true;
	return false;
}

static struct tracked load(const struct execution *at, const struct micro_op *op)
{
	struct tracked address = dereference(at, op), value;
	const struct slot *slot = state_find_slot(at->state, address.symbol, address.number);
	u64 number;

	if (is_constant(address) &&
	    kernel_memory_constant(at->universe->memory, address.number, op->size, &number)) {
		value = made_here(at, number);
		value.is_input = true;
		return value;
	}
	if (!slot || slot->offset != (s64)address.number || slot->size < op->size ||
	    (slot->base >= SYMBOL_FIRST_FREE && !slot->value.origin && op->size == 4 &&
	     may_be_aliased(at->state, slot))) {
		value = tracked_unknown(at->universe, origin_here(at, ORIGIN_MEMORY));
		return extend(at, value, op->size, false);
	}

	/* Of what others can write, only whether it is the error is relied on. */
	if (is_constant(slot->value) && !slot->value.origin && is_exposed(at, slot))
		return unknown(at, op->size == 8 ? TRACKED_WHOLE : TRACKED_LOW_HALF);
	return extend(at, receive(at, slot->value), op->size, false);
}

static void store(const struct execution *at, const struct micro_op *op)
{
	struct tracked address = dereference(at, op), value = fetch_value(at, op->b, op->size);
	s64 offset = address.number;

	if (op->b.number != FRAME_POINTER || DECODE_HOST == EM_X86_64)
		expose(at, value);
	if (address.symbol != SYMBOL_STACK && address.symbol < SYMBOL_FIRST_FREE)
		return;
	state_forget_range(at->state, address.symbol, offset, offset + op->size);
	if (value.symbol != SYMBOL_JUNK && op->size >= 4 && op->size <= 8)
		state_add_slot(at->state, (struct slot){ value, address.symbol, op->size, offset });
}

/* A buffer of unknown length is taken not to reach a variable that holds the error. */
static void fill(const struct execution *at, const struct micro_op *op)
{
	struct tracked address = dereference(at, op), count = fetch(at, op->b, 8);
	s64 size = is_constant(count) ? MIN(count.number, INT32_MAX) * op->size : 1;

	state_forget_range(at->state, address.symbol, address.number, address.number + size);
}

static void set_flags(const struct execution *at, const struct micro_op *op)
{
	struct tracked left = fetch(at, op->a, op->size), right = fetch(at, op->b, op->size);

	at->state->flags_code = op->code;
	at->state->flags_size = op->size;
	at->state->registers[COMPARED_LEFT] = left;
	at->state->registers[COMPARED_RIGHT] = right;
}

static struct tracked evaluate(const struct execution *at, const struct micro_op *op)
{
	switch (op->code) {
	case MICRO_UNKNOWN:
		return unknown(at, TRACKED_WHOLE);
	case MICRO_MOVE:
	case MICRO_SIGN_EXTEND:
		return extend(at, fetch_value(at, op->a, op->size), op->size,
			      op->code == MICRO_SIGN_EXTEND);
	case MICRO_INSERT:
		return insert(at, op);
	case MICRO_LOAD:
		return load(at, op);
	default:
		return combine(at, op);
	}
}

void execute_step(const struct execution *at, bool holds)
{
	const struct code_step *step = at->step;

	for (const struct micro_op *op = step->ops; op < step->ops + step->op_count; op++) {
		if (op->when == (holds ? WHEN_FALSE : WHEN_TRUE))
			continue;
		if (op->code == MICRO_STORE) {
			store(at, op);
		} else if (op->code == MICRO_FILL) {
			fill(at, op);
		} else if (op->code == MICRO_FLAGS_UNKNOWN) {
			state_forget_flags(at->state);
		} else if (op->code > MICRO_FLAGS_UNKNOWN) {
			set_flags(at, op);
		} else {
			at->state->registers[op->to] = evaluate(at, op);
			if (op->to < GENERAL_REGISTERS && op->to != STACK_POINTER &&
			    op->to != FRAME_POINTER)
				expose(at, at->state->registers[op->to]);
		}
	}
}

u64 execute_target(const struct execution *at)
{
	struct tracked target = fetch(at, at->step->target, 8);

	return is_constant(target) ? target.number : 0;
}

/* The machine's own word of flags. */
static u64 flags_of(const struct machine_state *state, u64 a, u64 b)
{
	unsigned code = state->flags_code, size = state->flags_size;

	if (code == MICRO_FLAGS_MOVE)
		return a;
	a = low_bytes(a, size);
	b = low_bytes(b, size);

	bool subtracts = code == MICRO_FLAGS_SUBTRACT, adds = code == MICRO_FLAGS_ADD;
	u64 result = low_bytes(subtracts ? a - b : adds ? a + b : a & b, size);
	u64 zero = !result, negative = with_sign(result, size) < 0;
	u64 carry = subtracts ? (a < b) != (DECODE_HOST == EM_AARCH64) : adds && result < a;
	u64 overflow = (subtracts || adds) &&
		       with_sign((subtracts ? a ^ b : ~(a ^ b)) & (a ^ result), size) < 0;

	if (DECODE_HOST == EM_AARCH64)
		return negative << 31 | zero << 30 | carry << 29 | overflow << 28;
	return carry | (u64)!__builtin_parity((u8)result) << 2 | zero << 6 | negative << 7 |
	       overflow << 11;
}

static bool holds_for(const struct execution *at, u64 left, u64 right)
{
	const struct micro_condition *condition = &at->step->condition;

	return outcome_is_taken(&condition->outcome, condition->kind == CONDITION_OF_FLAGS ?
							     flags_of(at->state, left, right) :
							     left);
}

/* Gives the two values that the condition depends on, unless they are not known at all. */
static bool find_operands(const struct execution *at, struct tracked *left, struct tracked *right)
{
	const struct micro_condition *condition = &at->step->condition;

	if (condition->kind == CONDITION_OF_REGISTER) {
		*left = at->state->registers[condition->number];
		*right = tracked_constant(0);
		return true;
	}
	*left = at->state->registers[COMPARED_LEFT];
	*right = at->state->registers[COMPARED_RIGHT];
	return condition->kind == CONDITION_OF_FLAGS &&
	       at->state->flags_code != MICRO_FLAGS_UNKNOWN;
}

bool execute_allows(const struct execution *at, bool holds, const struct snapshot *hit)
{
	const struct micro_condition *condition = &at->step->condition;
	struct tracked left, right;

	if (hit && condition->kind != CONDITION_OPAQUE &&
	    holds != outcome_is_taken(&condition->outcome,
				      condition->kind == CONDITION_OF_FLAGS ?
					      hit->flags :
					      hit->registers[condition->number]))
		return false;
	return !find_operands(at, &left, &right) || !is_constant(left) || !is_constant(right) ||
	       holds_for(at, left.number, right.number) == holds;
}

/* If the condition being @holds means that its operands are equal, gives their size. */
static unsigned size_of_equality(const struct execution *at, bool holds)
{
	const struct branch_outcome *outcome = &at->step->condition.outcome;
	const unsigned equal = DECODE_HOST == EM_AARCH64 ? 0 : 4;

	if (at->step->condition.kind == CONDITION_OF_FLAGS)
		return outcome->operand == equal + !holds ? at->state->flags_size : 0;
	if (holds != (outcome->test == OUTCOME_IF_CLEAR))
		return 0;
	return outcome->operand == UINT64_MAX ? 8 : 4 * (outcome->operand == UINT32_MAX);
}

/* @symbol is @number, or with @is_half, has its low 32 bits. */
static void settle(const struct execution *at, u32 symbol, u64 number, bool is_half)
{
	for (u32 i = 0; i < state_value_count(at->state); i++) {
		struct tracked *value = state_value(at->state, i);
		bool needs_half = value->form != TRACKED_WHOLE;
		u64 whole = value->form == TRACKED_SIGNED_HALF ? (u64)(s32)number :
			    needs_half			       ? (u32)number :
								 number + value->number;

		if (value->symbol != symbol)
			continue;
		if ((s32)number != at->universe->error)
			value->origin = 0;
		if (needs_half || !is_half)
			*value = (struct tracked){ .number = whole,
						   .origin = is_error_number(at, whole) ?
								     value->origin :
								     0,
						   .is_input = true };
	}
}

void execute_assume(const struct execution *at, bool holds)
{
	struct tracked left, right;

	if (!find_operands(at, &left, &right))
		return;

	bool of_flags = at->step->condition.kind == CONDITION_OF_FLAGS;
	bool is_mask = of_flags && at->state->flags_code == MICRO_FLAGS_AND;
	bool is_twice = is_mask && left.symbol == right.symbol && left.number == right.number;
	struct tracked subject = is_constant(left) ? right : left;
	struct tracked other = is_constant(left) ? left : right;
	unsigned size = size_of_equality(at, holds);
	u64 error = subject.form == TRACKED_LOW_HALF ? (u32)at->universe->error :
						       (u64)(s64)at->universe->error;

	if (subject.symbol < SYMBOL_FIRST_FREE || subject.number ||
	    (!is_constant(other) && !is_twice))
		return;
	if (subject.origin && holds_for(at, is_constant(left) ? left.number : error,
					is_constant(right) ? right.number : error) != holds)
		rule_out_error(at->state, subject.symbol);
	if (size < 4 || (is_mask && !is_twice))
		return;
	if (of_flags && at->state->flags_code == MICRO_FLAGS_ADD)
		other.number = -other.number;
	if (!of_flags || at->state->flags_code != MICRO_FLAGS_MOVE)
		settle(at, subject.symbol, is_twice ? 0 : other.number,
		       size == 4 || subject.form != TRACKED_WHOLE);
}

bool execute_observe(const struct execution *at, const struct snapshot *hit)
{
	for (unsigned i = 0; i < GENERAL_REGISTERS; i++) {
		struct tracked value = at->state->registers[i];
		u64 seen = hit->registers[i];

		if (is_constant(value) && value.number != seen)
			return false;
		if (value.symbol < SYMBOL_FIRST_FREE || value.number)
			continue;

		/* A pointer stays a symbol, since what is known of memory hangs on that. */
		if ((s64)seen < -HIGHEST_ERROR && value.form == TRACKED_WHOLE)
			rule_out_error(at->state, value.symbol);
		else
			settle(at, value.symbol, seen, value.form != TRACKED_WHOLE);
	}
	return true;
}

void execute_fixup(const struct execution *at, const struct fixup *fixup)
{
	const struct code_step *step = at->step;

	/* It may have done any part of its work. */
	for (const struct micro_op *op = step->ops; op < step->ops + step->op_count; op++)
		if (op->to < GENERAL_REGISTERS && op->to != STACK_POINTER)
			at->state->registers[op->to] = unknown(at, TRACKED_WHOLE);
	if (fixup->lost_register != NO_REGISTER)
		at->state->registers[fixup->lost_register] = unknown(at, TRACKED_WHOLE);
	if (fixup->error_register != NO_REGISTER)
		at->state->registers[fixup->error_register] = made_here(at, fixup->error);
	state_forget_flags(at->state);
}

static s64 saved_offset(const struct replay_frame *callee, unsigned number)
{
	return callee->depth * GENERAL_REGISTERS + number;
}

static void mark_inputs(struct machine_state *state)
{
	for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
		state->registers[i].is_input = state->registers[i].symbol == SYMBOL_NONE ||
					       state->registers[i].symbol == SYMBOL_LOW_BYTE;
}

/* The caller's registers are put aside here, so the callee's own saving of them moves only junk. */
void execute_call(const struct execution *at, struct replay_frame *callee)
{
	struct machine_state *state = at->state;

	for (unsigned i = 0; i < GENERAL_REGISTERS; i++) {
		if (!(PRESERVED_REGISTERS >> i & 1))
			continue;
		if (!callee->is_tail)
			state_add_slot(state, (struct slot){ state->registers[i], SYMBOL_SAVED, 1,
							     saved_offset(callee, i) });
		state->registers[i] = TRACKED_JUNK;
	}
	if (callee->is_tail)
		state->registers[STACK_POINTER] =
			(struct tracked){ .number = at->frame->stack_top, .symbol = SYMBOL_STACK };
	else if (state->registers[STACK_POINTER].symbol == SYMBOL_STACK)
		state->registers[STACK_POINTER].number -= machine_host()->return_address_size;
	else /* after an alloca(), the callee gets a stack of its own */
		state->registers[STACK_POINTER] =
			(struct tracked){ .number = at->frame->stack_top - (1 << 16),
					  .symbol = SYMBOL_STACK };
	callee->stack_top = state->registers[STACK_POINTER].number;
	state_forget_range(state, SYMBOL_STACK, INT64_MIN, callee->stack_top);
	mark_inputs(state);
	state_forget_flags(state);
}

static void clobber(struct machine_state *state, bool is_traced)
{
	const struct machine *machine = machine_host();

	/* Assembly keeps some registers that C would not, so what matters in them is left there. */
	for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
		if (!(PRESERVED_REGISTERS >> i & 1) && i != STACK_POINTER && i != machine->result &&
		    (is_traced || !state->registers[i].origin))
			state->registers[i] = TRACKED_JUNK;
	state_forget_flags(state);
}

void execute_return(const struct execution *at, const struct replay_frame *called)
{
	struct machine_state *state = at->state;
	const struct machine *machine = machine_host();
	struct tracked second = state->registers[machine->second_result];

	if (at->frame->procedure->is_traced)
		clobber(state, true);
	if (!tracked_is_error(second))
		state->registers[machine->second_result] = second;
	mark_inputs(state);
	for (unsigned i = 0; i < GENERAL_REGISTERS; i++) {
		const struct slot *slot =
			PRESERVED_REGISTERS >> i & 1 ?
				state_find_slot(state, SYMBOL_SAVED, saved_offset(called, i)) :
				NULL;

		if (PRESERVED_REGISTERS >> i & 1)
			state->registers[i] = slot ? slot->value : TRACKED_JUNK;
	}
	state->registers[STACK_POINTER] =
		(struct tracked){ .number = called->stack_top + machine->return_address_size,
				  .symbol = SYMBOL_STACK };
	state_forget_range(state, SYMBOL_SAVED, saved_offset(called, 0), INT64_MAX);
	state_forget_range(state, SYMBOL_STACK, INT64_MIN, called->stack_top);
	state_forget_flags(state);
}

/* Whether an argument of the call points into the object that holds @slot, at or before it. */
static bool is_passed(const struct execution *at, const struct slot *slot)
{
	const struct machine *machine = machine_host();

	for (unsigned i = 0; i < machine->argument_count; i++) {
		struct tracked argument = at->state->registers[machine->arguments[i]];

		if (argument.symbol == slot->base && (s64)argument.number <= slot->offset &&
		    (slot->base != SYMBOL_STACK ||
		     frame_holding(at, argument.number) == frame_holding(at, slot->offset)))
			return true;
	}
	return false;
}

/* Gives whether anything is still known of the slot. */
static bool survives(const struct execution *at, struct slot *slot, struct skipping skipping)
{
	if (!is_exposed(at, slot))
		return true;
	if (slot->base != SYMBOL_STACK && !skipping.keeps_memory)
		return false;
	if (slot->value.symbol == SYMBOL_STACK || state_knows_object(at->state, slot->value.symbol))
		return true;
	if (is_passed(at, slot)) {
		slot->value = tracked_unknown(at->universe, skipping.origin);
		return !skipping.lets_others_run;
	}
	return !skipping.lets_others_run || tracked_is_error(slot->value);
}

void execute_skip(const struct execution *at, struct skipping skipping)
{
	struct machine_state *state = at->state;
	const struct machine *machine = machine_host();

	if (!skipping.keeps_all_memory)
		state_retain(slot, state, survives(at, slot, skipping));
	clobber(state, skipping.is_traced);
	state->registers[machine->result] = tracked_unknown(at->universe, skipping.origin);
}

bool execute_passes_error(const struct execution *at)
{
	const struct machine *machine = machine_host();

	for (unsigned i = 0; i < machine->argument_count; i++)
		if (tracked_is_error(at->state->registers[machine->arguments[i]]))
			return true;

	/* Or in a structure on the stack, as an iterator has it. */
	for (u32 i = 0; i < at->state->slot_count; i++) {
		const struct slot *slot = &at->state->slots[i];

		if (slot->base == SYMBOL_STACK && tracked_is_error(slot->value) &&
		    is_passed(at, slot))
			return true;
	}
	return false;
}
