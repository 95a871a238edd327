/* What C's operators do, in terms of the script's, whose numbers are all signed and of 64 bits. */
#include "embedded/c.h"

enum {
	MEMORY_LIMIT = 32 << 10
};

#define NUMBER(number) c_number(unit, number)

static enum type_kind kind_of(const struct type *type)
{
	return type_strip(type)->kind;
}

static bool is_aggregate(const struct type *type)
{
	return kind_of(type) == CTYPE_STRUCT || kind_of(type) == CTYPE_UNION;
}

static bool fits_number(u64 size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

struct c_value c_number_value(const struct type *type, const struct node *node)
{
	return (struct c_value){ VALUE_NUMBER, type, .node = node };
}

struct c_value c_allocate(struct c_unit *unit, const struct type *type)
{
	u64 size = c_size(unit, type), offset = unit->memory;

	if (size > MEMORY_LIMIT - offset)
		c_fail(unit, "the arrays and structs of this C take more than %d bytes",
		       MEMORY_LIMIT);
	unit->memory += ROUND_UP(size, sizeof(u64));
	return (struct c_value){ VALUE_MEMORY, type, NUMBER(OWN_MEMORY + offset), .is_own = true };
}

/* Widens the low @bits of @node. */
static const struct node *extend(struct c_unit *unit, const struct node *node, u64 bits,
				 bool is_signed)
{
	if (bits >= 64)
		return node;
	if (!is_signed)
		return c_binary(unit, OP_AND, node, NUMBER((1LL << bits) - 1));
	return c_binary(unit, OP_SHIFT_RIGHT,
			c_binary(unit, OP_SHIFT_LEFT, node, NUMBER(64 - bits)), NUMBER(64 - bits));
}

static const struct node *load(struct c_unit *unit, const struct node *address, u64 size)
{
	return c_call(unit, arena_printf(unit->arena, "__c_load%d", (int)size), address);
}

/* The fewest bytes that hold a bit-field. */
static u64 unit_of(struct c_unit *unit, const struct c_value *field)
{
	u64 size = 1;

	while (8 * size < field->bit_offset + field->bit_size)
		size *= 2;
	if (size > 8)
		c_fail(unit, "this bit-field spans more than 8 bytes");
	return size;
}

struct c_value c_read(struct c_unit *unit, struct c_value value)
{
	const struct type *type = type_strip(value.type);
	struct c_value number = { VALUE_NUMBER, value.type, value.node, .is_own = value.is_own };
	u64 size;

	if (value.kind == VALUE_TEXT) {
		size = value.node->kind == NODE_STRING ? strlen(value.node->text) + 1 :
							 unit->host->string_size;
		number = c_read(unit, c_allocate(unit, c_array_of(unit, &type_char, size)));
		number.node =
			c_then(unit, c_call(unit, "__c_put", number.node, NUMBER(size), value.node),
			       number.node);
	} else if (value.kind == VALUE_MEMORY && type->kind == CTYPE_ARRAY) {
		number.type = type_pointer_to(unit->arena, type->target);
	} else if (value.kind == VALUE_MEMORY) {
		size = value.bit_size ? unit_of(unit, &value) : c_size(unit, type);
		if (!fits_number(size) || type->kind == CTYPE_FLOAT || type->kind == CTYPE_VOID)
			c_fail(unit, "a value of type '%s' cannot be used as a number",
			       c_describe(unit, type));
		number.node = c_binary(unit, OP_SHIFT_RIGHT_UNSIGNED, load(unit, value.node, size),
				       NUMBER(value.bit_offset));
		if (value.bit_size || type->is_signed)
			number.node = extend(unit, number.node, value.bit_size ?: 8 * size,
					     type->is_signed);
		number.is_own &= type->kind == CTYPE_POINTER;
		if (value.bit_size && value.bit_size < 32)
			number.type = &type_int;
	}
	return number;
}

const struct node *c_scalar(struct c_unit *unit, struct c_value value)
{
	if (is_aggregate(value.type) || kind_of(value.type) == CTYPE_VOID)
		c_fail(unit, "a value of type '%s' cannot be used as a number",
		       c_describe(unit, value.type));
	return c_read(unit, value).node;
}

const struct node *c_text(struct c_unit *unit, struct c_value value)
{
	const struct type *type = type_strip(value.type);

	if (value.kind == VALUE_TEXT)
		return value.node;
	/* One that fills its array has no terminator. */
	return c_call(unit, "__c_get", c_scalar(unit, value),
		      NUMBER(type->kind == CTYPE_ARRAY && type->count > 1 ? (s64)type->count : -1));
}

struct c_value c_convert(struct c_unit *unit, struct c_value value, const struct type *type)
{
	const struct type *to = type_strip(type), *from;
	u64 size = type_size(to);

	if (to->kind == CTYPE_VOID)
		return c_number_value(type, value.kind == VALUE_TEXT ? NUMBER(0) : value.node);
	if (to->kind == CTYPE_ARRAY || to->kind == CTYPE_FUNCTION || to->kind == CTYPE_FLOAT ||
	    !fits_number(size) || is_aggregate(to) != is_aggregate(value.type))
		c_fail(unit, "'%s' cannot be converted to '%s'", c_describe(unit, value.type),
		       c_describe(unit, type));
	value = c_read(unit, value);
	from = type_strip(value.type);
	if (to->is_boolean)
		value.node = c_binary(unit, OP_NOT_EQUAL, value.node, NUMBER(0));
	else if (from->is_signed == to->is_signed ? type_size(from) > size :
						    from->is_signed || type_size(from) >= size)
		value.node = extend(unit, value.node, 8 * size, to->is_signed);
	value.type = type;
	return value;
}

const struct node *c_writable(struct c_unit *unit, struct c_value pointer)
{
	if (!pointer.is_own)
		c_fail_at(unit, unit->token[-1].span,
			  "this C writes to the traced system, and spile only observes it\n"
			  "C may write its own variables, STAP_RETVALUE and its arguments.");
	return pointer.node;
}

static const struct node *store_field(struct c_unit *unit, struct c_value field,
				      const struct node *value)
{
	s64 mask = (s64)(UINT64_MAX >> (64 - field.bit_size) << field.bit_offset);

	return c_call(unit, "__c_merge", field.node, NUMBER(mask),
		      c_binary(unit, OP_SHIFT_LEFT, value, NUMBER(field.bit_offset)));
}

struct c_value c_assign(struct c_unit *unit, struct c_value target, struct c_value value)
{
	u64 size = c_size(unit, target.type);

	if (target.kind < VALUE_VARIABLE || kind_of(target.type) == CTYPE_ARRAY)
		c_fail_at(unit, unit->token[-1].span, "this cannot be assigned to");
	if (target.kind == VALUE_MEMORY)
		c_writable(unit, target);
	if (is_aggregate(target.type) && value.kind == VALUE_MEMORY &&
	    size == type_size(value.type))
		return c_number_value(&type_void, c_call(unit, "__c_copy", target.node, value.node,
							 NUMBER(size), NUMBER(0)));
	value = c_convert(unit, value, target.type);
	if (target.kind == VALUE_VARIABLE) {
		target.symbol->is_own |= value.is_own;
		value.node = c_set(unit, target.node, value.node);
	} else if (target.bit_size) {
		unit_of(unit, &target);
		value.node = extend(unit,
				    c_binary(unit, OP_SHIFT_RIGHT_UNSIGNED,
					     store_field(unit, target, value.node),
					     NUMBER(target.bit_offset)),
				    target.bit_size, type_strip(target.type)->is_signed);
		if (target.bit_size < 32)
			value.type = &type_int;
	} else {
		value.node = c_call(unit, "__c_merge", target.node,
				    NUMBER((s64)(UINT64_MAX >> (64 - 8 * size))), value.node);
	}
	return value;
}

static const struct type *promote(const struct type *type)
{
	type = type_strip(type);
	if (type_size(type) < 4)
		return &type_int;
	if (type_size(type) == 4)
		return type->is_signed ? &type_int : &type_unsigned;
	return type->is_signed ? &type_long : &type_unsigned_long;
}

const struct type *c_common_type(struct c_unit *unit, struct c_value left, struct c_value right)
{
	const struct type *one = promote(left.type), *other = promote(right.type);

	if (is_aggregate(left.type) || is_aggregate(right.type))
		c_fail(unit, "a struct cannot be used as a number");
	if (kind_of(left.type) == CTYPE_POINTER || kind_of(right.type) == CTYPE_POINTER)
		return kind_of(left.type) == CTYPE_POINTER &&
				       kind_of(type_strip(left.type)->target) != CTYPE_VOID ?
			       left.type :
		       kind_of(right.type) == CTYPE_POINTER ? right.type :
							      left.type;
	if (one->size != other->size)
		return one->size > other->size ? one : other;
	return one->is_signed ? other : one;
}

static s64 stride_of(struct c_unit *unit, const struct type *pointer)
{
	const struct type *target = type_strip(pointer)->target;

	return kind_of(target) == CTYPE_VOID ? 1 : (s64)c_size(unit, target);
}

static struct c_value move_pointer(struct c_unit *unit, enum operator_kind op,
				   struct c_value pointer, struct c_value other)
{
	const struct node *stride = NUMBER(stride_of(unit, pointer.type));

	if (kind_of(other.type) == CTYPE_POINTER)
		return c_number_value(
			&type_long, c_binary(unit, OP_DIVIDE,
					     c_binary(unit, op, pointer.node, other.node), stride));
	pointer.node = c_binary(unit, op, pointer.node,
				c_binary(unit, OP_MULTIPLY, c_scalar(unit, other), stride));
	return pointer;
}

struct c_value c_operate(struct c_unit *unit, enum operator_kind op, struct c_value left,
			 struct c_value right)
{
	bool is_shift = op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT, is_wide;
	const struct type *type;
	const struct node *a, *b;

	if (op >= OP_LOGICAL_AND)
		return c_number_value(
			&type_int, c_binary(unit, op, c_scalar(unit, left), c_scalar(unit, right)));
	left = c_read(unit, left);
	right = c_read(unit, right);
	if ((op == OP_ADD || op == OP_SUBTRACT) && kind_of(left.type) == CTYPE_POINTER)
		return move_pointer(unit, op, left, right);
	if (op == OP_ADD && kind_of(right.type) == CTYPE_POINTER)
		return move_pointer(unit, op, right, left);
	type = promote(c_common_type(unit, left, is_shift ? left : right));
	is_wide = type == &type_unsigned_long;
	a = c_convert(unit, left, type).node;
	b = is_shift ? c_scalar(unit, right) : c_convert(unit, right, type).node;
	if (is_wide && op >= OP_LESS) {
		a = c_binary(unit, OP_XOR, a, NUMBER(INT64_MIN));
		b = c_binary(unit, OP_XOR, b, NUMBER(INT64_MIN));
	}
	if (op >= OP_EQUAL)
		return c_number_value(&type_int, c_binary(unit, op, a, b));
	if (is_wide && (op == OP_DIVIDE || op == OP_REMAINDER) &&
	    !(a->kind == NODE_NUMBER && b->kind == NODE_NUMBER && (a->number | b->number) >= 0))
		a = c_call(unit, op == OP_DIVIDE ? "__c_divide" : "__c_remainder", a, b);
	else
		a = c_binary(unit, is_wide && op == OP_SHIFT_RIGHT ? OP_SHIFT_RIGHT_UNSIGNED : op,
			     a, b);
	if (op <= OP_DIVIDE || op == OP_SHIFT_LEFT)
		a = extend(unit, a, 8 * type->size, type->is_signed);
	return (struct c_value){ VALUE_NUMBER, type, a, .is_own = left.is_own || right.is_own };
}

struct c_value c_dereference(struct c_unit *unit, struct c_value pointer)
{
	pointer = c_read(unit, pointer);
	if (kind_of(pointer.type) != CTYPE_POINTER)
		c_fail(unit, "a value of type '%s' is not a pointer",
		       c_describe(unit, pointer.type));
	return (struct c_value){ VALUE_MEMORY, type_strip(pointer.type)->target, pointer.node,
				 .is_own = pointer.is_own };
}

struct c_value c_address(struct c_unit *unit, struct c_value object)
{
	if (object.kind != VALUE_MEMORY || object.bit_size)
		c_fail_at(unit, unit->token[-1].span, "this has no address");
	return (struct c_value){ VALUE_NUMBER, type_pointer_to(unit->arena, object.type),
				 object.node, .is_own = object.is_own };
}

struct c_value c_member(struct c_unit *unit, struct c_value object, const struct member *member)
{
	if (object.kind != VALUE_MEMORY)
		return c_number_value(member->type,
				      extend(unit,
					     c_binary(unit, OP_SHIFT_RIGHT_UNSIGNED, object.node,
						      NUMBER(member->bit_offset)),
					     member->bit_size ?: 8 * c_size(unit, member->type),
					     type_strip(member->type)->is_signed));
	object.type = member->type;
	object.node = c_binary(unit, OP_ADD, object.node, NUMBER(member->bit_offset / 8));
	object.bit_offset = member->bit_offset % 8;
	object.bit_size = member->bit_size;
	return object;
}
