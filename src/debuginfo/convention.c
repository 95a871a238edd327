#include "debuginfo/convention.h"

enum {
	WORD_SIZE = 8,
	PAIR_SIZE = 16,
	VECTOR_ARGUMENTS = 8,
	NESTING_LIMIT = 16
};

enum passing {
	PASSING_UNKNOWN,
	PASSING_REGISTERS, /* a general one for each word */
	PASSING_VECTOR,
	PASSING_MEMORY,
};

/* Whether a small struct holds only integers and pointers, each at its natural alignment. */
static bool is_integral(const struct type *type, unsigned depth)
{
	type = type_complete(type);
	if (depth == NESTING_LIMIT || type->kind == CTYPE_FLOAT || type->is_declaration)
		return false;
	if (type->kind == CTYPE_ARRAY)
		return is_integral(type->target, depth + 1);
	if (type->kind != CTYPE_STRUCT && type->kind != CTYPE_UNION)
		return true;
	vec_for_each(member, type_members(type)) {
		const struct type *plain = type_strip(member->type);
		bool is_scalar = plain->kind == CTYPE_INTEGER || plain->kind == CTYPE_POINTER;

		if (!is_integral(plain, depth + 1) ||
		    (is_scalar && !member->bit_size && plain->size &&
		     member->bit_offset / 8 % plain->size))
			return false;
	}
	return true;
}

static enum passing classify(const struct convention *convention, const struct type *type)
{
	type = type_complete(type);
	switch (type->kind) {
	case CTYPE_INTEGER:
	case CTYPE_ENUM:
	case CTYPE_POINTER:
	case CTYPE_REFERENCE:
		return PASSING_REGISTERS;
	case CTYPE_FLOAT:
		return type->size <= WORD_SIZE ? PASSING_VECTOR : PASSING_UNKNOWN;
	case CTYPE_STRUCT:
	case CTYPE_UNION:
		/* How a class is passed depends on its constructors. */
		if (type->is_declaration || type->has_methods ||
		    (convention->language != LANGUAGE_C &&
		     convention->language != LANGUAGE_CPLUSPLUS))
			return PASSING_UNKNOWN;
		if (convention->machine->elf == EM_X86_64 && type->size > PAIR_SIZE)
			return PASSING_MEMORY;
		if (!is_integral(type, 0))
			return PASSING_UNKNOWN;
		return type->size > PAIR_SIZE ? PASSING_MEMORY : PASSING_REGISTERS;
	default:
		return PASSING_UNKNOWN;
	}
}

static struct location in_registers(const struct convention *convention, const unsigned *registers,
				    u64 size)
{
	struct location location = {};

	for (u64 at = 0; at < size; at += WORD_SIZE)
		vec_push_in(convention->arena, &location.pieces,
			    (struct location_piece){
				    term_leaf(convention->arena, TERM_REGISTER, *registers++),
				    false, size > WORD_SIZE ? 8 * MIN(size - at, WORD_SIZE) : 0 });
	return location;
}

static struct location in_memory(const struct convention *convention, const struct term *address)
{
	struct location location = {};

	if (address)
		vec_push_in(convention->arena, &location.pieces,
			    (struct location_piece){ address, true, 0 });
	return location;
}

/* What the parameters so far have taken. */
struct progress {
	unsigned registers, vectors;
	u64 stack;
};

static struct location assign(const struct convention *convention, const struct type *type,
			      const struct term *frame, struct progress *taken)
{
	const struct machine *machine = convention->machine;
	enum passing passing = classify(convention, type);
	/* aarch64 passes a large struct as a pointer to a copy. */
	bool is_pointer = passing == PASSING_MEMORY && machine->elf == EM_AARCH64;
	u64 size = is_pointer ? WORD_SIZE : type_size(type),
	    words = ROUND_UP(size, WORD_SIZE) / WORD_SIZE;
	bool is_wide = size == PAIR_SIZE && type_strip(type)->kind == CTYPE_INTEGER;

	if (passing == PASSING_VECTOR && taken->vectors++ < VECTOR_ARGUMENTS)
		return (struct location){ .is_in_vector_register = true };
	if (passing == PASSING_REGISTERS || is_pointer) {
		if (is_wide && machine->elf == EM_AARCH64)
			taken->registers = ROUND_UP(taken->registers, 2);
		if (taken->registers + words <= machine->argument_count) {
			struct location location = in_registers(
				convention, machine->arguments + taken->registers, size);

			taken->registers += words;
			return is_pointer ? in_memory(convention, location.pieces.items[0].term) :
					    location;
		}
		if (machine->elf == EM_AARCH64)
			taken->registers = machine->argument_count;
	}
	u64 offset = is_wide ? ROUND_UP(taken->stack, PAIR_SIZE) : taken->stack;
	const struct term *slot = term_offset(convention->arena, frame, (s64)offset);

	taken->stack = offset + words * WORD_SIZE;
	return in_memory(convention,
			 is_pointer ? term_read(convention->arena, slot, WORD_SIZE) : slot);
}

struct location convention_parameter(const struct convention *convention, size_t index,
				     const struct term *frame)
{
	const struct members *parameters = type_members(convention->prototype);
	const struct type *result = type_strip(convention->prototype->target);
	struct progress taken = {};
	struct location location = {};

	if (index >= parameters->count || convention->language == LANGUAGE_GO)
		return location;
	/* x86-64 passes the place for a large result as a first, hidden parameter. */
	if (convention->machine->elf == EM_X86_64 &&
	    (result->kind == CTYPE_STRUCT || result->kind == CTYPE_UNION)) {
		if (type_size(result) > PAIR_SIZE)
			taken.registers++;
		else if (type_complete(result)->has_methods ||
			 convention->language == LANGUAGE_OTHER)
			return location;
	}
	for (size_t i = 0; i <= index; i++) {
		if (classify(convention, parameters->items[i].type) == PASSING_UNKNOWN)
			return (struct location){};
		location = assign(convention, parameters->items[i].type, frame, &taken);
	}
	return location;
}

struct location convention_result(const struct convention *convention)
{
	const struct machine *machine = convention->machine;
	const struct type *type = convention->prototype->target;
	const unsigned pair[] = { machine->result, machine->second_result };
	enum passing passing = classify(convention, type);
	u64 size = type_size(type);

	if (convention->language == LANGUAGE_GO && is_integral(type, 0) && size <= WORD_SIZE &&
	    passing == PASSING_REGISTERS)
		return in_registers(convention, machine->go_arguments, size);
	if (passing == PASSING_REGISTERS && size <= PAIR_SIZE)
		return in_registers(convention, pair, size);
	/* x86-64 hands the hidden parameter back; aarch64 need not. */
	if (machine->elf == EM_X86_64 && convention->language != LANGUAGE_GO &&
	    (type_strip(type)->kind == CTYPE_STRUCT || type_strip(type)->kind == CTYPE_UNION) &&
	    size > PAIR_SIZE)
		return in_memory(convention,
				 term_leaf(convention->arena, TERM_REGISTER, machine->result));
	return (struct location){ .is_in_vector_register = type_strip(type)->kind == CTYPE_FLOAT };
}
