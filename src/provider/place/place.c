/* Steps from one place to another, and loads. */
#include "provider/place/elements.h"
#include "provider/place/private.h"

enum {
	VIRTUAL_BASE_LIMIT = 64 /* only damaged debug info leads through more */
};

static const char *type_name(struct access *access, const struct type *type)
{
	AUTO_TEXT struct text text = {};

	type_describe(type, &text);
	return arena_strdup(access->resolver->arena, text_string(&text));
}

static bool is_typed(struct access *access, const struct place *place)
{
	return !place->untyped_because ||
	       fail(access->error, "this global has an address, for & and @cast, but no type\n%s",
		    place->untyped_because);
}

/* Bits gathered from several sources, lowest first. */
struct gathering {
	struct access *access;
	enum address_space space;
	struct ir_block *faulted;
	struct operand value;
	u32 count;
};

static void gather(struct gathering *bits, struct operand part, u32 count)
{
	struct ir_builder *builder = bits->access->builder;

	if (bits->count) {
		part = ir_binary(builder, IR_SHIFT_LEFT, part, ir_constant(bits->count));
		part = ir_binary(builder, IR_OR, bits->value, part);
	}
	bits->value = part;
	bits->count += count;
}

static struct operand read_memory(struct gathering *bits, struct operand address, unsigned size)
{
	struct ir_builder *builder = bits->access->builder;

	return bits->faulted ? ir_try_read(builder, bits->space, address, size, bits->faulted) :
			       ir_read(builder, bits->space, address, size);
}

/* Reads only the bytes that contain the bits, since the next may be on an absent page. */
static void gather_memory(struct gathering *bits, struct operand address, u32 offset, u32 count)
{
	struct ir_builder *builder = bits->access->builder;

	while (count) {
		u32 skip = offset % 8, size = 8;

		while (size > (skip + count + 7) / 8)
			size /= 2;

		u32 taken = MIN(count, size * 8 - skip);
		struct operand part =
			read_memory(bits, ir_offset(builder, address, offset / 8), size);

		if (taken < size * 8)
			part = ir_extract(builder, part, skip, taken, false);
		gather(bits, part, taken);
		offset += taken;
		count -= taken;
	}
}

static bool gather_pieces(struct gathering *bits, const struct place_pieces *pieces, u32 offset,
			  u32 count)
{
	for (size_t i = 0; pieces && i < pieces->count && count; i++) {
		const struct place_piece *piece = &pieces->items[i];

		if (offset >= piece->bit_size) {
			offset -= piece->bit_size;
			continue;
		}

		u32 taken = MIN(count, piece->bit_size - offset);

		if (piece->kind == PIECE_MEMORY)
			gather_memory(bits, piece->operand, offset, taken);
		else if (piece->kind == PIECE_VALUE && offset + taken <= 64)
			gather(bits,
			       ir_extract(bits->access->builder, piece->operand, offset, taken,
					  false),
			       taken);
		else
			return false;
		offset = 0;
		count -= taken;
	}
	return count == 0;
}

bool place_fetch(struct access *access, const struct place *place, struct ir_block *faulted,
		 struct operand *value)
{
	const struct type *type = type_complete(place->type);
	u32 width = place->bit_size ?: type->size * 8;
	struct gathering bits = { .access = access, .space = place->space, .faulted = faulted };

	if (width == 0 || width > 64)
		return false;
	switch (place->kind) {
	case PLACE_VALUE:
		if (place->bit_offset + width > 64)
			return false;
		*value = ir_extract(access->builder, place->operand, place->bit_offset, width,
				    type->is_signed);
		return true;
	case PLACE_MEMORY:
		gather_memory(&bits, place->operand, place->bit_offset, width);
		break;
	case PLACE_PIECES:
		if (!gather_pieces(&bits, place->pieces, place->bit_offset, width))
			return false;
		break;
	}
	*value = type->is_signed ? ir_extract(access->builder, bits.value, 0, width, true) :
				   bits.value;
	return true;
}

static bool fetch(struct access *access, const struct place *place, struct operand *value)
{
	return place_fetch(access, place, NULL, value) ||
	       fail(access->error, "this value is optimised out here");
}

struct place place_pointee(const struct place *place, struct operand value)
{
	const struct type *pointer = type_strip(place->type);

	return (struct place){
		.kind = PLACE_MEMORY,
		.type = pointer->target,
		.space = pointer->is_user ? SPACE_USER : place->space,
		.operand = value,
	};
}

/* Steps through the pointer at @place, if it is one of that @kind. */
static bool follow(struct access *access, struct place *place, enum type_kind kind)
{
	struct operand value;

	if (type_strip(place->type)->kind != kind)
		return true;
	if (!fetch(access, place, &value))
		return false;
	*place = place_pointee(place, value);
	return true;
}

struct place place_part(struct access *access, const struct place *place,
			const struct member *member)
{
	struct place part = *place;
	u64 offset = place->bit_offset + member->bit_offset;

	if (place->kind == PLACE_MEMORY) {
		part.operand = ir_offset(access->builder, place->operand, (s64)(offset / 8));
		offset %= 8;
	}
	part.type = member->type;
	part.bit_offset = MIN(offset, INT32_MAX);
	part.bit_size = member->bit_size;
	return part;
}

bool place_virtual_base(struct access *access, struct place *place, const struct member *base,
			struct ir_block *faulted)
{
	struct ir_builder *builder = access->builder;
	struct gathering bits = { .access = access, .space = place->space, .faulted = faulted };

	if (place->kind != PLACE_MEMORY)
		return false;
	*place = place_part(access, place, base);

	struct operand table = read_memory(&bits, place->operand, sizeof(u64));
	struct operand offset = read_memory(
		&bits, ir_offset(builder, table, -(s64)base->virtual_slot), sizeof(u64));

	place->operand = ir_binary(builder, IR_ADD, place->operand, offset);
	return true;
}

void place_on_cpu(struct access *access, struct place *place, u64 offsets, struct operand cpu)
{
	struct ir_builder *builder = access->builder;
	struct operand table = ir_register(builder); /* not folded, so that checking goes on */

	ir_move(builder, table, ir_constant((s64)offsets));
	if (!offsets)
		ir_raise_if(builder, IR_EQUAL, table, ir_constant(0),
			    "cannot find where the kernel keeps each CPU's variables");

	struct operand entry =
		ir_binary(builder, IR_ADD, table,
			  ir_binary(builder, IR_MULTIPLY, cpu, ir_constant(sizeof(u64))));

	place->operand = ir_binary(builder, IR_ADD, place->operand,
				   ir_read(builder, SPACE_KERNEL, entry, sizeof(u64)));
	place->is_per_cpu = false;
}

bool place_discriminant(struct access *access, const struct place *place, struct ir_block *faulted,
			struct operand *value)
{
	const struct member *discriminant = &type_variants(place->type)->discriminant;

	*value = ir_constant(0);
	if (!discriminant->type)
		return true;

	struct place part = place_part(access, place, discriminant);

	if (!place_fetch(access, &part, faulted, value))
		return false;
	*value = ir_extract(access->builder, *value, 0, 8 * type_size(part.type), false);
	return true;
}

struct operand variant_value(const struct variants *variants, const struct member *variant)
{
	u64 spare = (64 - 8 * type_size(variants->discriminant.type)) % 64;

	return ir_constant((s64)((u64)variant->value << spare >> spare));
}

/* Steps into a variant of a Rust enum. If the enum holds another, that is a run-time error. */
static bool enter_variant(struct access *access, struct place *place, const char *name)
{
	const struct variants *variants = type_variants(place->type);
	const struct member *wanted = &variants->otherwise;
	struct near near = { .wanted = name };
	struct operand held;

	if (wanted->name)
		near_offer(&near, wanted->name);
	vec_for_each(variant, &variants->listed) {
		near_offer(&near, variant->name);
		wanted = streq(variant->name, name) ? variant : wanted;
	}
	if (!streq(wanted->name ?: "", name))
		return fail(access->error, "the enum %s has no variant '%s'%s",
			    type_complete(place->type)->name ?: "", name, near_advice(&near));
	if (!place_discriminant(access, place, NULL, &held))
		return fail(access->error, "which variant this enum holds is optimised out here");

	const char *message =
		arena_printf(access->resolver->arena, "the enum does not hold '%s'", name);

	vec_for_each(variant, &variants->listed)
		if (variant == wanted || wanted == &variants->otherwise)
			ir_raise_if(access->builder, variant == wanted ? IR_NOT_EQUAL : IR_EQUAL,
				    held, variant_value(variants, variant), message);
	*place = place_part(access, place, wanted);
	return true;
}

bool place_member(struct access *access, struct place *place, const char *name)
{
	const struct type *given = place->type;

	if (!is_typed(access, place) || !follow(access, place, CTYPE_REFERENCE) ||
	    !follow(access, place, CTYPE_POINTER))
		return false;

	const struct type *type = type_complete(place->type);
	struct member member;

	if (type_variants(type))
		return enter_variant(access, place, name);
	if (type->kind == CTYPE_ARRAY)
		type = type_complete(type->target);
	if (type->kind != CTYPE_STRUCT && type->kind != CTYPE_UNION)
		return fail(access->error, "'%s' has no members, so '->%s' needs a @cast",
			    type_name(access, given), name);
	if (type->is_declaration)
		return fail(access->error,
			    "'%s' is only declared here; name its module in a @cast to reach '%s'",
			    type_name(access, type), name);
	for (int steps = 0; !type_find_member(type, name, &member); steps++) {
		struct near near = { .wanted = name };

		if (steps == VIRTUAL_BASE_LIMIT || !type_find_virtual_base(type, name, &member)) {
			type_offer_members(type, &near);
			error_set(access->error, 0, "unable to find member '%s' for %s%s", name,
				  type_name(access, type), near_advice(&near));
			if (!access->is_brief)
				advise_moved_member(type, name, access->error);
			return false;
		}
		if (!place_virtual_base(access, place, &member, NULL))
			return fail(access->error,
				    "'%s' is in a virtual base of an object that is not in memory",
				    name);
		type = member.type;
	}
	*place = place_part(access, place, &member);
	return true;
}

bool place_index(struct access *access, struct place *place, struct operand index)
{
	struct ir_builder *builder = access->builder;

	if (!is_typed(access, place) || !follow(access, place, CTYPE_REFERENCE))
		return false;

	const struct type *type = type_strip(place->type);

	if (type->kind != CTYPE_POINTER && type->kind != CTYPE_ARRAY)
		return fail(access->error, "'%s' is neither an array nor a pointer",
			    type_name(access, place->type));

	u64 size = type_size(type->target);

	if (size == 0)
		return fail(access->error, "the elements of '%s' have no known size",
			    type_name(access, place->type));
	if (!follow(access, place, CTYPE_POINTER))
		return false;
	if (place->kind == PLACE_MEMORY) {
		struct operand offset =
			ir_binary(builder, IR_MULTIPLY, index, ir_constant((s64)size));

		place->operand = ir_binary(builder, IR_ADD, place->operand, offset);
		place->type = type->target;
		return true;
	}
	if (index.kind != IR_CONSTANT || (u64)index.value >= type->count)
		return fail(access->error,
			    "this array is not in memory, so its index must be a constant below "
			    "%" PRIu64,
			    type->count);

	struct member element = { .type = type->target, .bit_offset = index.value * size * 8 };

	*place = place_part(access, place, &element);
	return true;
}

static bool address_of(struct access *access, const struct place *place, struct operand *address)
{
	if (place->bit_size)
		return fail(access->error, "a bit-field has no address");
	if (place->kind != PLACE_MEMORY)
		return fail(access->error, "this value is not in memory, so it has no address");
	*address = place->operand;
	return true;
}

bool place_address(struct access *access, struct place *place)
{
	struct operand address;

	/* SystemTap takes `&@cast(p, "type")` to mean p. */
	if (place->is_cast)
		return true;
	if (!follow(access, place, CTYPE_REFERENCE) || !address_of(access, place, &address))
		return false;
	*place = (struct place){
		.kind = PLACE_VALUE,
		.type = type_pointer_to(access->resolver->arena, place->type),
		.space = place->space,
		.operand = address,
	};
	return true;
}

/* The bits of the double that equals a float, which is what the fp_* functions take. */
static struct operand widen_float(struct ir_builder *builder, struct operand bits)
{
	struct operand sign = ir_extract(builder, bits, 31, 1, false);
	struct operand magnitude = ir_register(builder), exponent = ir_register(builder);
	struct ir_block *done = ir_block(builder);

	ir_move(builder, magnitude, ir_extract(builder, bits, 0, 31, false));
	ir_move(builder, exponent, ir_constant(0));
	ir_jump_if(builder, IR_EQUAL, magnitude, ir_constant(0), done);
	ir_move(builder, exponent, ir_constant(0x7ff - 0xff));
	ir_jump_if(builder, IR_BELOW_EQUAL, ir_constant(0xff << 23), magnitude, done);
	ir_move(builder, exponent, ir_constant(1023 - 127));

	/* A subnormal float is a normal double: shift its first bit up into the exponent. */
	for (s64 step = 16; step; step /= 2) {
		struct operand fits =
			ir_binary(builder, IR_BELOW, magnitude, ir_constant(1 << (24 - step)));
		struct operand shift = ir_binary(builder, IR_MULTIPLY, fits, ir_constant(step));

		ir_move(builder, magnitude, ir_binary(builder, IR_SHIFT_LEFT, magnitude, shift));
		ir_move(builder, exponent, ir_binary(builder, IR_SUBTRACT, exponent, shift));
	}
	ir_place(builder, done);

	struct operand top = ir_binary(builder, IR_SHIFT_LEFT, sign, ir_constant(11));

	top = ir_binary(builder, IR_ADD, top, exponent);
	return ir_binary(builder, IR_ADD, ir_binary(builder, IR_SHIFT_LEFT, top, ir_constant(52)),
			 ir_binary(builder, IR_SHIFT_LEFT, magnitude, ir_constant(52 - 23)));
}

bool place_fetch_float(struct access *access, const struct place *place, struct ir_block *faulted,
		       struct operand *bits)
{
	const struct type *type = type_strip(place->type);

	if (type->is_complex || type->size < sizeof(float) ||
	    !place_fetch(access, place, faulted, bits))
		return false;
	if (type->size == sizeof(float))
		*bits = widen_float(access->builder, *bits);
	return true;
}

static bool refuse_aggregate(struct access *access, const struct type *type)
{
	error_set(access->error, 0, "'%s' is being accessed instead of a member",
		  type_name(access, type));
	vec_for_each(member, type_members(type)) {
		if (member->name) {
			error_append(access->error, " such as '->%s'", member->name);
			break;
		}
	}
	return false;
}

bool place_load(struct access *access, const struct place *place, struct operand *value)
{
	struct place object = *place;

	if (!is_typed(access, place) || !follow(access, &object, CTYPE_REFERENCE))
		return false;

	const struct type *type = type_complete(object.type);

	if (type->kind == CTYPE_ARRAY || type->kind == CTYPE_FUNCTION)
		return address_of(access, &object, value);
	if (type->kind == CTYPE_STRUCT || type->kind == CTYPE_UNION)
		return refuse_aggregate(access, type);
	if (type->size == 0 || (type->size > sizeof(u64) && !object.bit_size))
		return fail(access->error, "a '%s' does not fit in a script's number",
			    type_name(access, object.type));
	if (!fetch(access, &object, value))
		return false;
	if (type->kind == CTYPE_FLOAT && type->size == sizeof(float))
		*value = widen_float(access->builder, *value);
	return true;
}

/* A script's string cannot hold a NUL, so one in a text of known length cuts it. */
static void read_text(struct access *access, const struct place *start, struct operand length,
		      bool has_length, struct operand string)
{
	struct ir_builder *builder = access->builder;
	struct ir_block *is_read = ir_block(builder), *done = ir_block(builder);
	struct operand failed = ir_routine(builder, RT_read_string, string,
					   ir_constant(start->space), start->operand, length);

	ir_jump_if(builder, IR_EQUAL, failed, ir_constant(0), is_read);
	ir_raise_fault(builder, start->space, start->operand);
	ir_place(builder, is_read);
	if (has_length) {
		ir_jump_if(builder, IR_EQUAL,
			   ir_extract(builder, ir_load(builder, string, 0), 0, 32, false), length,
			   done);
		ir_routine(builder, RT_string_cut, string);
	}
	ir_place(builder, done);
}

static bool is_byte(const struct type *type)
{
	return type_strip(type)->kind == CTYPE_INTEGER && type_size(type) == 1 &&
	       !type_strip(type)->is_boolean;
}

bool place_text(struct access *access, const struct place *place, struct operand string)
{
	struct elements elements = { .access = access, .container = *place };
	struct place *object = &elements.container;
	const struct type *type = type_strip(place->type);

	if (!is_typed(access, place))
		return false;
	for (; type->kind == CTYPE_POINTER || type->kind == CTYPE_REFERENCE;
	     type = type_strip(object->type))
		if (!follow(access, object, type->kind))
			return false;
	if (type_find_standard(type, &elements.standard) && is_byte(elements.standard.element) &&
	    elements_are_contiguous(&elements)) {
		if (!elements_open(&elements))
			return fail(access->error, "this value is optimised out here");

		struct place start = elements_current(&elements);

		read_text(access, &start, elements.count, true, string);
		return true;
	}

	bool is_array = type->kind == CTYPE_ARRAY;

	if (object->kind != PLACE_MEMORY || !is_byte(is_array ? type->target : type) ||
	    (!is_array && type == type_strip(place->type)))
		return fail(access->error,
			    "@text needs a string, bytes or a pointer to them, not '%s'",
			    type_name(access, place->type));
	read_text(access, object,
		  ir_constant(is_array && type->count ? (s64)type->count : STRING_SIZE_LIMIT),
		  false, string);
	return true;
}
