/* C objects as text, in SystemTap's formats: $$vars, `$v$` and `$v$$`. */
#include "abi/format.h"
#include "provider/decoder/decoder.h"
#include "provider/place/private.h"

enum {
	NESTING_LIMIT = 32
};

struct printer {
	struct access *access;
	struct operand string;
	struct ir_block *faulted;
	bool is_deep;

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

static void print_members(struct printer *printer, const struct place *place, unsigned level)
{
	const char *separator = "";

	put(printer, "{");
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
		if (member->name) {
			put(printer, ".");
			put(printer, member->name);
		} else {
			put(printer, type->kind == CTYPE_UNION ? "<union>" : "<class>");
		}
		put(printer, "=");
		print(printer, &part, level + 1);
		separator = ", ";
	}
	put(printer, "}");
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

	if (target->is_character) {
		put_text(printer, &pointee, 0);
	} else if (level > 0 || target->kind == CTYPE_VOID || target->is_declaration) {
		put_number(printer, value, 'p');
	} else if (target->kind == CTYPE_FUNCTION) {
		put(printer, "<function>:");
		put_number(printer, value, 'p');
	} else {
		print(printer, &pointee, target->kind == CTYPE_POINTER);
	}
}

static void print(struct printer *printer, const struct place *place, unsigned level)
{
	const struct type *type = type_complete(place->type);
	bool opens = level == 0 || (printer->is_deep && level < NESTING_LIMIT);
	struct operand value;

	if (type->kind == CTYPE_STRUCT || type->kind == CTYPE_UNION) {
		if (opens && !type->is_declaration)
			print_members(printer, place, level);
		else
			put(printer, "{...}");
	} else if (type->kind == CTYPE_ARRAY) {
		if (opens)
			print_array(printer, place, level);
		else
			put(printer, "[...]");
	} else if (type->kind == CTYPE_FLOAT ||
		   !place_fetch(printer->access, place, printer->faulted, &value)) {
		put(printer, "?");
	} else if (type->kind == CTYPE_POINTER || type->kind == CTYPE_REFERENCE) {
		print_pointer(printer, place, value, level);
	} else if (type->is_character && !place->bit_size) {
		put(printer, "'");
		put_decoded(printer, "character", value, 0);
		put(printer, "'");
	} else {
		put_number(printer, value, type->is_signed ? 'd' : 'u');
	}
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
