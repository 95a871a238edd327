#include "debuginfo/variable/convention_go.h"

#include "arch/registers.h"
#include "debuginfo/elf/go_table.h"
#include "debuginfo/type/dwarf.h"

enum {
	WORD_SIZE = 8,
	X86_FLOAT_ARGUMENTS = 15,
	AARCH64_FLOAT_ARGUMENTS = 16,
	FIELD_LIMIT = 64,
	NESTING_LIMIT = 32,
};

/* A value flattened into its scalars, each of which would take one register. */
struct fields {
	struct field {
		u64 offset, size;
		bool is_float;
		const struct type *type;
	} items[FIELD_LIMIT];
	unsigned count, floats;
	u64 alignment;
	bool needs_memory; /* it holds an array of several elements */
};

static void add_field(struct fields *fields, struct field field)
{
	fields->alignment = MAX(fields->alignment, field.size);
	fields->needs_memory |= fields->count == FIELD_LIMIT;
	if (fields->count == FIELD_LIMIT)
		return;
	fields->items[fields->count++] = field;
	fields->floats += field.is_float;
}

static void add_fields(struct fields *fields, const struct type *type, u64 offset, unsigned depth)
{
	type = type_complete(type);
	if (depth == NESTING_LIMIT ||
	    (fields->count == FIELD_LIMIT && fields->alignment == WORD_SIZE)) {
		fields->needs_memory = true;
	} else if (type->kind == CTYPE_STRUCT) {
		vec_for_each(member, type_members(type))
			add_fields(fields, member->type, offset + member->bit_offset / 8,
				   depth + 1);
	} else if (type->kind == CTYPE_ARRAY) {
		struct fields before = *fields;

		add_fields(fields, type->target, offset, depth + 1);
		for (u64 i = 1; i < type->count && i < FIELD_LIMIT && fields->count < FIELD_LIMIT &&
				type_size(type->target);
		     i++)
			add_fields(fields, type->target, offset + i * type_size(type->target),
				   depth + 1);
		fields->needs_memory |= type->count > 1;
		/* An empty array has no fields, but has the alignment of its element. */
		before.alignment = fields->alignment;
		if (!type->count)
			*fields = before;
	} else {
		u64 size = (type->size ?: WORD_SIZE) >> type->is_complex;

		for (int half = 0; half <= type->is_complex; half++)
			add_field(fields, (struct field){ offset + half * size, size,
							  type->kind == CTYPE_FLOAT, type });
	}
}

static struct fields fields_of(const struct type *type)
{
	struct fields fields = { .alignment = 1 };

	add_fields(&fields, type, 0, 0);
	return fields;
}

/* Adds a piece at @offset, after a missing one for any gap since *@end. */
static void add_padded(struct object *object, struct location *location, u64 *end, u64 offset,
		       struct location_piece piece)
{
	if (offset > *end)
		location_add(location, object, NULL, false, 8 * (offset - *end));
	location_add(location, object, piece.term, piece.is_in_memory, piece.bit_size);
	*end = offset + piece.bit_size / 8;
}

struct location go_pad_pieces(struct object *object, const struct location *location,
			      const struct type *type)
{
	struct location padded = {};
	u64 total = 0, end = 0;
	unsigned next = 0;

	vec_for_each(piece, &location->pieces)
		total += piece->bit_size / 8;
	if (!total || total == type_size(type))
		return *location;

	struct fields fields = fields_of(type);

	vec_for_each(piece, &location->pieces) {
		const struct field *field = next < fields.count ? &fields.items[next] : NULL;
		u64 size = piece->bit_size / 8;

		if (field && size == field->size && (piece->term || field->offset != end + size))
			add_padded(object, &padded, &end, fields.items[next++].offset, *piece);
		else if (!piece->term && (!field || field->offset == end + size))
			add_padded(object, &padded, &end, end, *piece);
		else
			return (struct location){};
	}
	return next == fields.count ? padded : (struct location){};
}

bool go_is_at_entry(const struct code_site *site)
{
	const struct row *row = site->body ? body_row_at(site->body, site->values_address) : NULL;

	if (site->moment != MOMENT_INSIDE)
		return site->moment < MOMENT_INSIDE;
	return !site->is_inline && row && row->address == site->values_address &&
	       row->ends_prologue;
}

/* The values of one call, as they are given their places in turn. */
struct assignment {
	struct object *object;
	const struct machine *machine;
	const struct term *stack_start;
	bool has_registers;
	unsigned integers, floats;
	u64 stack, spill;
};

static struct assignment begin(const struct code_site *site, const struct go_function *function)
{
	const struct machine *machine = machine_find(object_machine(site->object));

	/* On aarch64 the first word of the caller's frame is its saved link register. */
	return (struct assignment){
		.object = site->object,
		.machine = machine,
		.stack_start = term_offset(object_arena(site->object), location_frame_address(site),
					   WORD_SIZE - machine->return_address_size),
		.has_registers = function->abi == GO_ABI_REGISTERS,
	};
}

static struct location on_stack(const struct assignment *taken, u64 offset)
{
	struct arena *arena = object_arena(taken->object);

	if (!taken->stack_start)
		return (struct location){};
	return location_whole(arena, term_offset(arena, taken->stack_start, (s64)offset), true);
}

static const struct term *next_register(struct assignment *taken)
{
	return term_leaf(object_arena(taken->object), TERM_REGISTER,
			 taken->machine->go_arguments[taken->integers++]);
}

static struct location assign(struct assignment *taken, const struct type *type)
{
	const struct fields fields = fields_of(type);
	unsigned float_limit =
		taken->machine->elf == EM_X86_64 ? X86_FLOAT_ARGUMENTS : AARCH64_FLOAT_ARGUMENTS;
	u64 size = type_size(type) ?: fields.count * WORD_SIZE, end = 0;
	struct location location = { .is_in_vector_register = fields.floats == fields.count };

	if (!size || !taken->has_registers || fields.needs_memory ||
	    taken->floats + fields.floats > float_limit ||
	    taken->integers + fields.count - fields.floats > taken->machine->go_argument_count) {
		taken->stack = ROUND_UP(taken->stack, fields.alignment) + size;
		return on_stack(taken, taken->stack - size);
	}
	taken->spill = ROUND_UP(taken->spill, fields.alignment) + size;

	struct arena *arena = object_arena(taken->object);
	struct location whole = {};
	u64 whole_end = 0;

	for (const struct field *field = fields.items; field < fields.items + fields.count;
	     field++) {
		struct location_piece piece = { field->is_float ? term_leaf(arena, TERM_VECTOR,
									    taken->floats++) :
								  next_register(taken),
						false, field->size == size ? 0 : 8 * field->size };

		if (!field->is_float)
			add_padded(taken->object, &location, &end, field->offset, piece);
		if (fields.floats)
			add_padded(taken->object, &whole, &whole_end, field->offset, piece);
	}
	if (fields.floats)
		location.with_vectors = arena_copy(arena, &whole, sizeof(whole));
	return location;
}

static bool is_result(Dwarf_Die *die)
{
	return die_flag(die, DW_AT_variable_parameter);
}

static const struct type *type_of(struct object *object, Dwarf_Die *die)
{
	const struct type *type = dwarf_type_of(object, die);

	/* A value that has moved to the heap is listed as a pointer to it. */
	return starts_with(dwarf_diename(die) ?: "", "&") ? type_strip(type)->target : type;
}

/* Assigns all the parameters or all the results, and gives the place of @wanted if it is one. */
static void assign_all(struct assignment *taken, const struct code_site *site, bool results,
		       const Dwarf_Die *wanted, struct location *found)
{
	Dwarf_Die function = site->body->function->die;
	CLEANUP(map_free) struct map seen = {};

	die_for_each_child(child, &function) {
		const char *name = dwarf_diename(child) ?: "";

		if (dwarf_tag(child) != DW_TAG_formal_parameter || is_result(child) != results)
			continue;
		/* Some versions list a result twice. */
		if (!streq(name, "_") && map_get(&seen, name))
			continue;
		*map_put(&seen, name) = taken;

		struct location location = assign(taken, type_of(site->object, child));

		if (streq(name, dwarf_diename((Dwarf_Die *)wanted) ?: ""))
			*found = location;
	}
	taken->stack = ROUND_UP(taken->stack, WORD_SIZE);
}

/* Assigns the whole call. Returns whether its stack size agrees with the function table's. */
static bool assign_call(const struct code_site *site, const struct go_function *function,
			bool has_dictionary, const Dwarf_Die *wanted, struct location *found)
{
	struct assignment taken = begin(site, function);

	if (has_dictionary)
		assign(&taken, &type_long);
	assign_all(&taken, site, false, wanted, found);

	u64 spill = ROUND_UP(taken.spill, WORD_SIZE);

	taken.integers = taken.floats = 0;
	assign_all(&taken, site, true, wanted, found);
	return taken.stack + spill == ROUND_UP(function->argument_size, WORD_SIZE);
}

/*
 * The DWARF omits a generic function's dictionary argument, and may omit unnamed parameters. So an
 * assignment is trusted only if its size agrees with the function table's.
 */
struct location go_locate_value(const struct code_site *site, const Dwarf_Die *value)
{
	const struct go_function *function =
		go_function_at(site->object, site->body->function->entry);
	Dwarf_Die die = *value;
	struct location location = {};

	if (!function || function->abi == GO_ABI_UNKNOWN)
		return location;
	if (assign_call(site, function, false, value, &location) ||
	    (strchr(function->name, '[') && assign_call(site, function, true, value, &location)))
		return location;
	if (!is_result(&die))
		return (struct location){};
	if (!location.pieces.count || !location.pieces.items[0].is_in_memory)
		return location;
	if (function->abi != GO_ABI_STACK)
		return (struct location){};

	/* With no spill area, the results come last. */
	struct assignment taken = begin(site, function);

	assign_all(&taken, site, true, value, &location);
	taken.stack = ROUND_UP(function->argument_size, WORD_SIZE) - taken.stack;
	assign_all(&taken, site, true, value, &location);
	return location;
}

/* The integer number @index among the parameters that are on the stack, which packs them. */
static struct location find_on_stack(const struct code_site *site, size_t index,
				     const struct type **type)
{
	Dwarf_Die function = site->body->function->die;

	die_for_each_child(child, &function) {
		if (dwarf_tag(child) != DW_TAG_formal_parameter || is_result(child))
			continue;

		struct location location = go_locate_value(site, child);
		struct location_piece *piece = location.pieces.items;
		const struct fields fields = fields_of(type_of(site->object, child));

		for (unsigned i = 0; piece && piece->is_in_memory && i < fields.count; i++) {
			if (fields.items[i].is_float || index--)
				continue;
			piece->term = term_offset(object_arena(site->object), piece->term,
						  (s64)fields.items[i].offset);
			if (fields.items[i].size < WORD_SIZE)
				*type = fields.items[i].type;
			return location;
		}
	}
	return (struct location){};
}

struct location go_locate_argument(const struct code_site *site, size_t index,
				   const struct type **type)
{
	const struct go_function *function = go_function_at(site->object, site->values_address);
	struct assignment taken = begin(site, function);
	size_t in_registers = taken.has_registers ? taken.machine->go_argument_count : 0;
	struct location location = {};

	*type = &type_long;
	if (function->abi == GO_ABI_UNKNOWN)
		return location;
	if (index < in_registers) {
		taken.integers = index;
		return location_whole(object_arena(site->object), next_register(&taken), false);
	}
	index -= in_registers;
	if (site->body)
		location = find_on_stack(site, index, type);
	if (location_exists(&location) ||
	    (function->argument_size && index * WORD_SIZE >= function->argument_size))
		return location;
	return on_stack(&taken, index * WORD_SIZE);
}
