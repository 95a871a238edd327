/* Builds the terms of location.h. */
#include "debuginfo/variable/location.h"

enum {
	TERM_SIZE_LIMIT = 256
};

static const struct term *make(struct arena *arena, struct term term)
{
	term.size = 1 + (term.a ? term.a->size : 0) + (term.b ? term.b->size : 0) +
		    (term.c ? term.c->size : 0);
	return term.size > TERM_SIZE_LIMIT ? NULL : arena_copy(arena, &term, sizeof(term));
}

const struct term *term_leaf(struct arena *arena, enum term_kind kind, u64 number)
{
	return make(arena, (struct term){ .kind = kind, .number = number });
}

const struct term *term_read(struct arena *arena, const struct term *address, unsigned size)
{
	if (!address || !size || size > sizeof(u64) || (size & (size - 1)))
		return NULL;
	return make(arena, (struct term){ .kind = TERM_READ, .number = size, .a = address });
}

const struct term *term_offset(struct arena *arena, const struct term *base, s64 offset)
{
	if (!base || !offset)
		return base;
	if (base->kind == TERM_CONSTANT)
		return term_leaf(arena, TERM_CONSTANT, base->number + offset);
	if (base->kind == TERM_BINARY && base->opcode == IR_ADD && base->b->kind == TERM_CONSTANT)
		return term_offset(arena, base->a, (s64)(base->b->number + offset));
	return make(arena, (struct term){ .kind = TERM_BINARY,
					  .opcode = IR_ADD,
					  .a = base,
					  .b = term_leaf(arena, TERM_CONSTANT, offset) });
}

const struct term *term_binary(struct arena *arena, enum ir_opcode opcode, const struct term *a,
			       const struct term *b)
{
	if (!a || !b)
		return NULL;
	if (a->kind == TERM_CONSTANT && b->kind == TERM_CONSTANT)
		return term_leaf(arena, TERM_CONSTANT,
				 ir_evaluate(opcode, (s64)a->number, (s64)b->number));
	if (opcode == IR_ADD && a->kind == TERM_CONSTANT)
		return term_offset(arena, b, (s64)a->number);
	if ((opcode == IR_ADD || opcode == IR_SUBTRACT) && b->kind == TERM_CONSTANT)
		return term_offset(arena, a, (s64)(opcode == IR_ADD ? b->number : -b->number));
	return make(arena, (struct term){ .kind = TERM_BINARY, .opcode = opcode, .a = a, .b = b });
}

const struct term *term_choice(struct arena *arena, const struct term *condition,
			       const struct term *then, const struct term *otherwise)
{
	if (!condition || !then || !otherwise)
		return NULL;
	if (condition->kind == TERM_CONSTANT)
		return condition->number ? then : otherwise;
	return make(
		arena,
		(struct term){ .kind = TERM_CHOICE, .a = condition, .b = then, .c = otherwise });
}

bool term_has(const struct term *term, enum term_kind kind)
{
	return term && (term->kind == kind || term_has(term->a, kind) || term_has(term->b, kind) ||
			term_has(term->c, kind));
}

bool term_is_register_offset(const struct term *term, u64 *number, s64 *offset)
{
	bool is_sum = term && term->kind == TERM_BINARY && term->opcode == IR_ADD &&
		      term->b->kind == TERM_CONSTANT;

	*offset = is_sum ? (s64)term->b->number : 0;
	term = is_sum ? term->a : term;
	*number = term ? term->number : 0;
	return term && term->kind == TERM_REGISTER;
}
