/* The System V ABI of x86-64, the AAPCS64, and what the Itanium C++ ABI adds to both. */
#include "debuginfo/variable/convention.h"

enum {
	WORD_SIZE = 8,
	PAIR_SIZE = 16,
	VECTOR_ARGUMENTS = 8,
	HOMOGENEOUS_LIMIT = 4,
	NESTING_LIMIT = 32,
	VISIT_LIMIT = 1 << 16,
};

/* What a type is made of. */
struct contents {
	u8 integer_words, float_words; /* a bit for each of the first two words that holds one */
	bool has_integer, has_x87, has_wide_vector;
	bool is_unaligned, is_nontrivial, is_unknown;
	u64 alignment;

	/* The size of each floating-point or vector member, which may not all be alike. */
	u64 float_size;
	bool floats_are_vectors, floats_differ;

	unsigned scalars, visits;
	bool has_array, has_empty;
};

static u8 words_of(u64 bit_offset, u64 bit_size)
{
	return (bit_offset < 64) | (bit_offset < 128 && bit_offset + bit_size > 64) << 1;
}

static void add_float(struct contents *contents, const struct type *type, u64 bit_offset)
{
	u64 size = type_size(type), each = type->is_complex ? size / 2 : size;

	contents->floats_differ |=
		contents->float_size &&
		(contents->float_size != each || contents->floats_are_vectors != type->is_vector);
	contents->floats_differ |= type->is_vector && size != WORD_SIZE && size != PAIR_SIZE;
	contents->float_size = each;
	contents->floats_are_vectors = type->is_vector;
	contents->float_words |= words_of(bit_offset, 8 * size);
	contents->has_wide_vector |= type->is_vector && size > PAIR_SIZE;
	contents->is_unknown |= type->is_vector && size < WORD_SIZE;
	contents->has_x87 |=
		!type->is_vector && each == PAIR_SIZE && !strstr(type->name ?: "", "128");
}

static void add_scalar(struct contents *contents, const struct type *type, u64 bit_offset,
		       u32 bit_size)
{
	u64 size = type_size(type), alignment = type->alignment ?: size >> type->is_complex;

	contents->scalars++;
	contents->is_unknown |= !alignment;
	contents->is_unaligned |= alignment && !bit_size && bit_offset / 8 % alignment;
	contents->alignment = MAX(contents->alignment, alignment);
	if (type->kind == CTYPE_FLOAT || type->is_vector) {
		add_float(contents, type, bit_offset);
	} else {
		contents->has_integer = true;
		contents->integer_words |= words_of(bit_offset, bit_size ?: 8 * size);
	}
}

static void add_contents(struct contents *contents, const struct type *type, u64 bit_offset,
			 u32 bit_size, unsigned depth)
{
	type = type_complete(type);
	if (depth == NESTING_LIMIT || ++contents->visits > VISIT_LIMIT || type->is_declaration) {
		contents->is_unknown = true;
	} else if (type->passing == CLASS_BY_REFERENCE) {
		contents->is_nontrivial = true;
	} else if (type->kind == CTYPE_ARRAY && !type->is_vector) {
		u64 step = 8 * type_size(type->target);

		contents->has_array = true;
		for (u64 i = 0; i < type->count && i < PAIR_SIZE && i * step < 128; i++)
			add_contents(contents, type->target, bit_offset + i * step, 0, depth + 1);
	} else if (type->kind == CTYPE_STRUCT || type->kind == CTYPE_UNION) {
		contents->has_empty |= type->size && !type_members(type)->count;
		if (depth)
			contents->alignment = MAX(contents->alignment, type->alignment);
		vec_for_each(member, type_members(type)) {
			contents->alignment = MAX(contents->alignment, member->alignment);
			add_contents(contents, member->type, bit_offset + member->bit_offset,
				     member->bit_size, depth + 1);
		}
	} else {
		add_scalar(contents, type, bit_offset, bit_size);
	}
}

enum passing_kind {
	PASSING_UNKNOWN,
	PASSING_REGISTERS, /* if enough are left, and else on the stack */
	PASSING_STACK,	   /* as a result, in memory that the caller supplies */
	PASSING_REFERENCE, /* the address of a copy; as a result, the same as PASSING_STACK */
	PASSING_X87,	   /* on the stack, but as a result in the x87's registers */
};

struct passing {
	enum passing_kind kind;
	u64 size, alignment; /* on the stack */
	u8 integer_words;    /* a bit for each word that takes a general register */
	unsigned vectors;
};

static void classify_x86(const struct type *type, const struct contents *contents,
			 struct passing *passing)
{
	u8 float_words = contents->float_words & ~contents->integer_words;

	passing->alignment = MAX(passing->alignment, type->alignment);
	/* Whether these go in registers depends on the compiler's options. */
	if (contents->has_wide_vector && passing->size == contents->float_size)
		passing->kind = PASSING_UNKNOWN;
	else if (contents->has_x87 && !contents->has_integer && !contents->floats_differ &&
		 (passing->size == PAIR_SIZE || type->is_complex))
		passing->kind = PASSING_X87;
	else if (passing->size > PAIR_SIZE || contents->is_unaligned || contents->has_x87)
		passing->kind = PASSING_STACK;
	passing->integer_words = contents->integer_words;
	passing->vectors = contents->float_size == PAIR_SIZE && !contents->floats_differ ?
				   float_words != 0 :
				   __builtin_popcount(float_words);
}

static void classify_aarch64(const struct contents *contents, struct passing *passing)
{
	passing->alignment = MIN(passing->alignment, PAIR_SIZE);
	if (contents->float_size && !contents->has_integer && !contents->floats_differ &&
	    passing->size <= HOMOGENEOUS_LIMIT * contents->float_size)
		passing->vectors = passing->size / contents->float_size;
	else if (passing->size > PAIR_SIZE)
		passing->kind = PASSING_REFERENCE;
	else
		passing->integer_words = passing->size ? words_of(0, 8 * passing->size) : 0;
}

static bool is_aggregate(const struct type *type)
{
	return type_strip(type)->kind == CTYPE_STRUCT || type_strip(type)->kind == CTYPE_UNION;
}

/* Rust and other languages promise nothing of how they pass a struct. */
static bool is_foreign(const struct convention *convention)
{
	return convention->language != LANGUAGE_C && convention->language != LANGUAGE_CPLUSPLUS;
}

/* But one or two integers, each in a word of its own, are returned as they are in C. */
static bool is_plain_words(const struct type *type, const struct contents *contents)
{
	return type->kind == CTYPE_STRUCT && type->size <= PAIR_SIZE && !contents->has_array &&
	       !contents->has_empty && !contents->float_size &&
	       contents->scalars == (unsigned)__builtin_popcount(contents->integer_words) &&
	       contents->scalars == ROUND_UP(type->size, WORD_SIZE) / WORD_SIZE;
}

static struct passing classify(const struct convention *convention, const struct type *type)
{
	bool is_x86 = convention->machine->elf == EM_X86_64;
	struct contents contents = {};

	type = type_complete(type);
	add_contents(&contents, type, 0, 0, 0);
	if (is_aggregate(type) && is_foreign(convention) && !is_plain_words(type, &contents))
		return (struct passing){};

	struct passing passing = { PASSING_REGISTERS, type_size(type), contents.alignment, 0, 0 };

	if (contents.is_nontrivial && type->passing != CLASS_BY_VALUE)
		passing.kind = PASSING_REFERENCE;
	else if (contents.is_unknown || contents.is_nontrivial)
		passing.kind = PASSING_UNKNOWN;
	else if (is_x86)
		classify_x86(type, &contents, &passing);
	else
		classify_aarch64(&contents, &passing);
	/* The compilers disagree on how many registers a large empty class takes. */
	if (!is_x86 && convention->is_from_llvm && passing.kind != PASSING_UNKNOWN &&
	    !contents.is_nontrivial && !contents.has_integer && !contents.float_size &&
	    passing.size > WORD_SIZE)
		passing.kind = PASSING_UNKNOWN;
	/* A packed struct has less alignment than its members ask for. */
	if (contents.is_unaligned && !type->alignment)
		passing.alignment = WORD_SIZE;
	return passing;
}

/* Whatever a large result is made of, x86-64 returns it in memory. */
static enum passing_kind classify_result(const struct convention *convention)
{
	const struct type *type = convention->prototype->target;
	enum passing_kind kind = classify(convention, type).kind;

	if (type_strip(type)->kind == CTYPE_VOID)
		return PASSING_REGISTERS;
	if (kind == PASSING_UNKNOWN && convention->machine->elf == EM_X86_64 &&
	    is_aggregate(type) && type_size(type) > PAIR_SIZE &&
	    type_complete(type)->alignment <= PAIR_SIZE)
		return PASSING_STACK;
	return kind == PASSING_REFERENCE ? PASSING_STACK : kind;
}

/* aarch64 gives each member a vector register of its own, and x86-64 each word. */
static const struct location *with_vectors(const struct convention *convention,
					   const struct passing *passing, const unsigned *registers,
					   unsigned vector)
{
	struct location *location = arena_new(convention->arena, struct location);
	u64 step = convention->machine->elf == EM_X86_64 ? WORD_SIZE :
							   passing->size / passing->vectors;
	u64 count = ROUND_UP(passing->size, step) / step;

	if (step > WORD_SIZE ||
	    count != passing->vectors + __builtin_popcount(passing->integer_words))
		return NULL;
	for (u64 i = 0; i < count; i++) {
		struct location_piece piece = {
			.term = passing->integer_words >> i & 1 ?
					term_leaf(convention->arena, TERM_REGISTER, *registers++) :
					term_leaf(convention->arena, TERM_VECTOR, vector++),
			.bit_size = count > 1 ? 8 * MIN(passing->size - i * step, step) : 0,
		};

		vec_push_in(convention->arena, &location->pieces, piece);
	}
	return location;
}

/* @registers and @vector are the first of each kind that the value takes. */
static struct location in_registers(const struct convention *convention,
				    const struct passing *passing, const unsigned *registers,
				    unsigned vector)
{
	struct location location = {};

	if (passing->vectors)
		location.with_vectors = with_vectors(convention, passing, registers, vector);
	for (u64 at = 0; passing->integer_words && at < passing->size; at += WORD_SIZE) {
		struct location_piece piece = {};

		if (passing->integer_words >> at / WORD_SIZE & 1)
			piece.term = term_leaf(convention->arena, TERM_REGISTER, *registers++);
		if (passing->size > WORD_SIZE)
			piece.bit_size = 8 * MIN(passing->size - at, WORD_SIZE);
		vec_push_in(convention->arena, &location.pieces, piece);
	}
	location.is_in_vector_register = passing->vectors && !passing->integer_words;
	return location;
}

static struct location in_memory(const struct convention *convention, const struct term *address)
{
	return address ? location_whole(convention->arena, address, true) : (struct location){};
}

/* What the parameters so far have taken. */
struct places_taken {
	unsigned registers, vectors;
	u64 stack;
};

static struct location assign(const struct convention *convention, const struct passing *passing,
			      const struct term *frame, struct places_taken *taken)
{
	const struct machine *machine = convention->machine;
	unsigned count = __builtin_popcount(passing->integer_words);
	bool is_aarch64 = machine->elf == EM_AARCH64;

	if (is_aarch64 && count == 2 && passing->alignment == PAIR_SIZE)
		taken->registers = ROUND_UP(taken->registers, 2);
	if (passing->kind == PASSING_REGISTERS &&
	    taken->registers + count <= machine->argument_count &&
	    taken->vectors + passing->vectors <= VECTOR_ARGUMENTS) {
		taken->registers += count;
		taken->vectors += passing->vectors;
		return in_registers(convention, passing,
				    machine->arguments + taken->registers - count,
				    taken->vectors - passing->vectors);
	}
	/* On aarch64, no later parameter takes the registers that were too few for this one. */
	if (is_aarch64 && count)
		taken->registers = machine->argument_count;
	else if (is_aarch64)
		taken->vectors = VECTOR_ARGUMENTS;

	u64 offset = ROUND_UP(taken->stack, MAX(passing->alignment, WORD_SIZE));

	taken->stack = offset + passing->size;
	return in_memory(convention, term_offset(convention->arena, frame, (s64)offset));
}

static struct location assign_reference(const struct convention *convention,
					const struct term *frame, struct places_taken *taken)
{
	const struct passing pointer = { PASSING_REGISTERS, WORD_SIZE, WORD_SIZE, 1, 0 };
	struct location location = assign(convention, &pointer, frame, taken);
	const struct location_piece *piece = location.pieces.items;

	if (!piece)
		return location;
	return in_memory(convention, piece->is_in_memory ?
					     term_read(convention->arena, piece->term, WORD_SIZE) :
					     piece->term);
}

/* Versions of LLVM disagree on where a 128-bit integer goes once the registers run out. */
static bool is_disputed(const struct convention *convention, const struct type *type,
			const struct places_taken *taken)
{
	return convention->is_from_llvm && convention->machine->elf == EM_X86_64 &&
	       type_strip(type)->kind == CTYPE_INTEGER && type_size(type) == PAIR_SIZE &&
	       !type_strip(type)->alignment &&
	       taken->registers + 2 > convention->machine->argument_count;
}

struct location convention_parameter(const struct convention *convention, size_t index,
				     const struct term *frame)
{
	const struct members *parameters = type_members(convention->prototype);
	struct places_taken taken = {};
	struct location location = {};

	if (index >= parameters->count || convention->language == LANGUAGE_GO)
		return location;
	/* x86-64 passes the place for a result in memory as a first, hidden parameter. */
	if (convention->machine->elf == EM_X86_64) {
		enum passing_kind result = classify_result(convention);

		if (result == PASSING_UNKNOWN)
			return location;
		taken.registers = result == PASSING_STACK;
	}
	for (size_t i = 0; i <= index; i++) {
		const struct type *type = parameters->items[i].type;
		struct passing passing = classify(convention, type);

		if (passing.kind == PASSING_UNKNOWN || is_disputed(convention, type, &taken) ||
		    (is_aggregate(type) && is_foreign(convention)))
			return (struct location){};
		location = passing.kind == PASSING_REFERENCE ?
				   assign_reference(convention, frame, &taken) :
				   assign(convention, &passing, frame, &taken);
	}
	return location;
}

struct location convention_result(const struct convention *convention)
{
	const struct machine *machine = convention->machine;
	const unsigned pair[] = { machine->result, machine->second_result };
	struct passing passing = classify(convention, convention->prototype->target);
	enum passing_kind kind = classify_result(convention);

	if (kind == PASSING_REGISTERS)
		return in_registers(convention, &passing, pair, 0);
	/* x86-64 hands the address back; aarch64 need not. */
	if (kind == PASSING_STACK)
		return in_memory(
			convention,
			machine->elf == EM_X86_64 ?
				term_leaf(convention->arena, TERM_REGISTER, machine->result) :
				term_leaf(convention->arena, TERM_ENTRY_REGISTER,
					  machine->result_address));
	return (struct location){ .is_in_vector_register = kind == PASSING_X87 };
}
