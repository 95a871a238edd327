/*
 * Objects as text: $$vars, `$v$` and `$v$$`. C's types have SystemTap's formats. The standard types
 * of other languages show what they hold.
 */
#include "abi/format.h"
#include "provider/decoder/decoder.h"
#include "provider/place/elements.h"
#include "provider/place/private.h"

enum {
	NESTING_LIMIT = 32,
	CONTAINER_LIMIT = 6, /* one inside another */
	ELEMENT_LIMIT = 64,  /* of a sequence */
	CODE_LIMIT = 10000,  /* instructions, after which no more containers are opened */
};

struct printer {
	struct access *access;
	struct operand string;
	struct ir_block *faulted;
	bool is_deep;
	unsigned containers; /* the sequences, options and variants that this is inside */
	u64 code_limit;	     /* for builder->written */

	/* Fixed text is collected here, so that each run of it is one append. */
	struct text pending;

	/* The minimum length of the result so far. No code is written for what cannot fit. */
	size_t length;
};

static void put(struct printer *printer, const char *text)
{
	text_add_string(&printer->pending, text);
	printer->length += strlen(text);
}

static void flush(struct printer *printer)
{
	struct ir_builder *builder = printer->access->builder;

	if (printer->pending.length)
		ir_append(builder, printer->string, ir_literal(builder, printer->pending.bytes));
	text_truncate(&printer->pending, 0);
}

static void put_number(struct printer *printer, struct operand value, u32 style)
{
	flush(printer);
	ir_routine(printer->access->builder, RT_append_number, printer->string, value,
		   ir_constant(style), ir_constant((s64)FORMAT_LAYOUT(0, -1)));
	printer->length++;
}

static void put_decoded(struct printer *printer, const char *decoder, struct operand value,
			u64 count)
{
	struct ir_builder *builder = printer->access->builder;
	ref code = decoder_find(printer->access->resolver, builder->image, decoder);

	flush(printer);
	ir_routine(builder, RT_append_decoded, printer->string, ir_constant((s64)code), value,
		   ir_constant((s64)count));
	printer->length++;
}

/* Text that cannot be read shows as its address. */
static void put_text(struct printer *printer, const struct place *characters, u64 limit)
{
	put_decoded(printer,
		    characters->space == SPACE_USER ? "counted_text" : "counted_kernel_text",
		    characters->operand, limit ?: STRING_SIZE_LIMIT);
}

static void print(struct printer *printer, const struct place *place, unsigned level);

/* Rust names the fields of tuples __0, __1 and so on. */
static bool is_tuple(const struct type *type)
{
	const struct members *members = type_members(type);

	return members->count && streq(members->items[0].name ?: "", "__0") && type_full_name(type);
}

/* The members are at @level. */
static void print_members(struct printer *printer, const struct place *place, unsigned level)
{
	const char *separator = "";
	bool has_names = !is_tuple(place->type);

	put(printer, has_names ? "{" : "(");
	vec_for_each(member, type_members(place->type)) {
		if (printer->length >= printer->access->builder->image->string_size)
			return;

		struct place part = *place;
		const struct type *type = type_strip(member->type);

		if (!member->virtual_slot)
			part = place_part(printer->access, place, member);
		else if (!place_virtual_base(printer->access, &part, member, printer->faulted))
			continue;
		put(printer, separator);
		if (!member->name) {
			put(printer, type->kind == CTYPE_UNION ? "<union>=" : "<class>=");
		} else if (has_names) {
			put(printer, ".");
			put(printer, member->name);
			put(printer, "=");
		}
		print(printer, &part, level);
		separator = ", ";
	}
	put(printer, has_names ? "}" : ")");
}

/* Ends one of several ways on, which began when the result had @length. */
static void end_branch(struct printer *printer, size_t length, struct ir_block *target)
{
	flush(printer);
	ir_jump(printer->access->builder, target);
	printer->length = length;
}

static void put_counted_text(struct printer *printer, struct elements *text)
{
	struct ir_builder *builder = printer->access->builder;
	ref code = decoder_find(printer->access->resolver, builder->image, "counted_bytes");

	ir_routine(builder, RT_append_decoded, printer->string, ir_constant((s64)code), text->base,
		   text->count);
}

static void print_sequence(struct printer *printer, struct elements *elements, unsigned level)
{
	struct ir_builder *builder = printer->access->builder;
	struct ir_block *top = ir_block(builder), *is_first = ir_block(builder);
	struct ir_block *is_long = ir_block(builder), *end = ir_block(builder);
	size_t length = printer->length + 1;

	put(printer, "[");
	end_branch(printer, length, top);
	ir_place(builder, top);
	elements_test(elements, end);
	ir_jump_if(builder, IR_EQUAL, elements->index, ir_constant(0), is_first);
	put(printer, ", ");
	end_branch(printer, length, is_first);
	ir_place(builder, is_first);
	ir_jump_if(builder, IR_EQUAL, elements->index, ir_constant(ELEMENT_LIMIT), is_long);
	ir_jump_if(builder, IR_NOT_EQUAL, ir_routine(builder, RT_string_is_cut, printer->string),
		   ir_constant(0), end);

	struct place element = elements_current(elements);

	print(printer, &element, level);
	elements_advance(elements);
	end_branch(printer, length, top);

	ir_place(builder, is_long);
	put(printer, "...");
	end_branch(printer, length, end);
	ir_place(builder, end);
	put(printer, "]");
}

static void print_optional(struct printer *printer, struct elements *elements, unsigned level)
{
	struct ir_builder *builder = printer->access->builder;
	struct ir_block *is_empty = ir_block(builder), *done = ir_block(builder);
	size_t length = printer->length;

	elements_test(elements, is_empty);

	struct place element = elements_current(elements);

	print(printer, &element, level);
	end_branch(printer, length, done);
	ir_place(builder, is_empty);
	put(printer, "nullopt");
	end_branch(printer, length, done);
	ir_place(builder, done);
}

static bool has_room_for_container(const struct printer *printer)
{
	return printer->containers < CONTAINER_LIMIT &&
	       printer->access->builder->written < printer->code_limit;
}

/* What a container holds is at its own level. False if the container is optimised out. */
static bool print_standard(struct printer *printer, struct elements *elements, unsigned level,
			   bool opens)
{
	enum standard_kind kind = elements->standard.kind;

	if (kind != STANDARD_TEXT &&
	    (!has_room_for_container(printer) || (kind == STANDARD_SEQUENCE && !opens))) {
		put(printer, kind == STANDARD_SEQUENCE ? "[...]" : "{...}");
		return true;
	}
	flush(printer);
	if (!elements_open(elements))
		return false;
	printer->containers++;
	if (kind == STANDARD_TEXT)
		put_counted_text(printer, elements);
	else if (kind == STANDARD_SEQUENCE)
		print_sequence(printer, elements, level);
	else
		print_optional(printer, elements, level);
	printer->containers--;
	return true;
}

static void print_variant(struct printer *printer, const struct place *place,
			  const struct member *variant, unsigned level)
{
	struct place fields = place_part(printer->access, place, variant);

	put(printer, variant->name);
	if (!type_members(variant->type)->count)
		return;
	if (!has_room_for_container(printer)) {
		put(printer, "(...)");
		return;
	}
	printer->containers++;
	print_members(printer, &fields, level);
	printer->containers--;
}

static void print_variants(struct printer *printer, const struct place *place, unsigned level)
{
	const struct variants *variants = type_variants(place->type);
	struct ir_builder *builder = printer->access->builder;
	struct ir_block *done = ir_block(builder);
	size_t length = printer->length;
	struct operand held;

	flush(printer);
	if (!place_discriminant(printer->access, place, printer->faulted, &held)) {
		put(printer, "?");
		return;
	}
	vec_for_each(variant, &variants->listed) {
		struct ir_block *next = ir_block(builder);

		ir_jump_if(builder, IR_NOT_EQUAL, held, variant_value(variants, variant), next);
		print_variant(printer, place, variant, level);
		end_branch(printer, length, done);
		ir_place(builder, next);
	}
	if (variants->otherwise.type)
		print_variant(printer, place, &variants->otherwise, level);
	else
		put(printer, "?");
	end_branch(printer, length, done);
	ir_place(builder, done);
}

/* A value that no enumerator has, such as several flags, shows as a number. */
static void print_enumerator(struct printer *printer, const struct type *type, struct operand value)
{
	struct ir_builder *builder = printer->access->builder;
	struct ir_block *is_named = ir_block(builder), *done = ir_block(builder);
	struct operand name = ir_register(builder);
	size_t length = printer->length + 1;
	unsigned width = 8 * MIN(type->size, sizeof(u64));

	flush(printer);
	vec_for_each(enumerator, type_members(type)) {
		ir_move(builder, name, ir_literal(builder, enumerator->name ?: "?"));
		ir_jump_if(builder, IR_EQUAL, value,
			   ir_extract(builder, ir_constant(enumerator->value), 0, width,
				      type->is_signed),
			   is_named);
	}
	put_number(printer, value, type->is_signed ? 'd' : 'u');
	end_branch(printer, length, done);
	ir_place(builder, is_named);
	ir_append(builder, printer->string, name);
	ir_place(builder, done);
}

static void print_boolean(struct printer *printer, struct operand value)
{
	struct ir_builder *builder = printer->access->builder;
	struct ir_block *done = ir_block(builder);
	struct operand word = ir_register(builder);

	flush(printer);
	ir_move(builder, word, ir_literal(builder, "false"));
	ir_jump_if(builder, IR_EQUAL, value, ir_constant(0), done);
	ir_move(builder, word, ir_literal(builder, "true"));
	ir_place(builder, done);
	ir_append(builder, printer->string, word);
	printer->length += strlen("true");
}

/* A standard string that cannot be read shows as its address, as a C string does. */
static bool print_pointer_to_text(struct printer *printer, const struct place *pointee)
{
	struct ir_builder *builder = printer->access->builder;
	struct elements text = { printer->access, ir_block(builder), .container = *pointee };
	struct ir_block *done = ir_block(builder);
	size_t length = printer->length;

	if (!type_find_standard(pointee->type, &text.standard) ||
	    text.standard.kind != STANDARD_TEXT)
		return false;
	print_standard(printer, &text, 0, true);
	end_branch(printer, length, done);
	ir_place(builder, text.faulted);
	put_number(printer, pointee->operand, 'p');
	ir_place(builder, done);
	return true;
}

static void print_array(struct printer *printer, const struct place *place, unsigned level)
{
	const struct type *array = type_strip(place->type);
	struct place first =
		place_part(printer->access, place, &(struct member){ .type = array->target });

	if (type_strip(array->target)->is_character && place->kind == PLACE_MEMORY) {
		put_text(printer, place, array->count);
		return;
	}
	put(printer, "[");
	print(printer, &first, level + 1);
	put(printer, ", ...]");
}

/* Only the pointer that the script names is followed, except to text. */
static void print_pointer(struct printer *printer, const struct place *place, struct operand value,
			  unsigned level)
{
	struct place pointee = place_pointee(place, value);
	const struct type *target = type_complete(pointee.type);

	if (print_pointer_to_text(printer, &pointee))
		return;
	if (target->is_character) {
		put_text(printer, &pointee, 0);
	} else if (level > 0 || printer->containers || target->kind == CTYPE_VOID ||
		   target->is_declaration) {
		put_number(printer, value, 'p');
	} else if (target->kind == CTYPE_FUNCTION) {
		put(printer, "<function>:");
		put_number(printer, value, 'p');
	} else {
		print(printer, &pointee, target->kind == CTYPE_POINTER);
	}
}

static void print_scalar(struct printer *printer, const struct place *place, unsigned level)
{
	const struct type *type = type_complete(place->type);
	struct operand value;

	if (!(type->kind == CTYPE_FLOAT ? place_fetch_float : place_fetch)(
		    printer->access, place, printer->faulted, &value)) {
		put(printer, "?");
	} else if (type->kind == CTYPE_FLOAT) {
		flush(printer);
		append_double(printer->access->builder, printer->string, value);
		printer->length++;
	} else if (type->kind == CTYPE_POINTER || type->kind == CTYPE_REFERENCE) {
		print_pointer(printer, place, value, level);
	} else if (type->kind == CTYPE_ENUM) {
		print_enumerator(printer, type, value);
	} else if (type->is_boolean && printer->containers) {
		print_boolean(printer, value);
	} else if (type->is_character && !place->bit_size) {
		put(printer, "'");
		put_decoded(printer, "character", value, 0);
		put(printer, "'");
	} else {
		put_number(printer, value, type->is_signed ? 'd' : 'u');
	}
}

static void print(struct printer *printer, const struct place *place, unsigned level)
{
	const struct type *type = type_complete(place->type);
	bool opens = level == 0 || (printer->is_deep && level < NESTING_LIMIT);
	struct elements elements = { printer->access, printer->faulted, .container = *place };
	bool is_standard = type_find_standard(type, &elements.standard);

	if (is_standard && print_standard(printer, &elements, level, opens))
		return;
	if (type->kind == CTYPE_ARRAY && opens)
		print_array(printer, place, level);
	else if (type->kind == CTYPE_ARRAY)
		put(printer, "[...]");
	else if (type->kind == CTYPE_INTEGER && !type->size) /* Rust's unit */
		put(printer, "()");
	else if (type->kind != CTYPE_STRUCT && type->kind != CTYPE_UNION)
		print_scalar(printer, place, level);
	else if (is_standard)
		put(printer, "?");
	else if (type_variants(type))
		print_variants(printer, place, level);
	else if (opens && !type->is_declaration)
		print_members(printer, place, level + 1);
	else
		put(printer, "{...}");
}

static void print_briefly(struct printer *printer, const struct place *place)
{
	enum type_kind kind = type_strip(place->type)->kind;
	struct operand value;

	if (kind == CTYPE_STRUCT || kind == CTYPE_UNION)
		put(printer, "{...}");
	else if (kind == CTYPE_ARRAY)
		put(printer, "[...]");
	else if (place_fetch(printer->access, place, printer->faulted, &value))
		put_number(printer, value, 'x' | FORMAT_ALTERNATE);
	else
		put(printer, "?");
}

static bool is_missing(const struct place *place)
{
	if (place->kind != PLACE_PIECES)
		return false;
	for (size_t i = 0; place->pieces && i < place->pieces->count; i++)
		if (place->pieces->items[i].kind != PIECE_MISSING)
			return false;
	return true;
}

void place_append(struct access *access, const struct place *place, unsigned depth,
		  struct operand string)
{
	struct ir_builder *builder = access->builder;
	struct ir_block *done = ir_block(builder);
	u32 slot_top = builder->slot_top;

	/* A fault replaces all of the object's text, which is therefore built apart. */
	struct printer printer = {
		.access = access,
		.string = depth ? ir_string(builder) : string,
		.faulted = ir_block(builder),
		.is_deep = depth > 1,
		.code_limit = builder->written + CODE_LIMIT,
	};

	if (is_missing(place))
		put(&printer, "?");
	else if (depth)
		print(&printer, place, 0);
	else
		print_briefly(&printer, place);
	flush(&printer);
	if (depth)
		ir_append(builder, string, printer.string);
	ir_jump(builder, done);

	ir_place(builder, printer.faulted);
	ir_append(builder, string, ir_literal(builder, "ERROR"));
	ir_place(builder, done);
	builder->slot_top = slot_top;
	text_free(&printer.pending);
}
