#include "base/search.h"
#include "embedded/c.h"

static const struct c_operator {
	const char *text, *assignment;
	enum operator_kind op;
	int precedence;
} operators[] = {
	{ "||", "", OP_LOGICAL_OR, 1 },
	{ "&&", "", OP_LOGICAL_AND, 2 },
	{ "|", "|=", OP_OR, 3 },
	{ "^", "^=", OP_XOR, 4 },
	{ "&", "&=", OP_AND, 5 },
	{ "==", "", OP_EQUAL, 6 },
	{ "!=", "", OP_NOT_EQUAL, 6 },
	{ "<", "", OP_LESS, 7 },
	{ "<=", "", OP_LESS_EQUAL, 7 },
	{ ">", "", OP_GREATER, 7 },
	{ ">=", "", OP_GREATER_EQUAL, 7 },
	{ "<<", "<<=", OP_SHIFT_LEFT, 8 },
	{ ">>", ">>=", OP_SHIFT_RIGHT, 8 },
	{ "+", "+=", OP_ADD, 9 },
	{ "-", "-=", OP_SUBTRACT, 9 },
	{ "*", "*=", OP_MULTIPLY, 10 },
	{ "/", "/=", OP_DIVIDE, 10 },
	{ "%", "%=", OP_REMAINDER, 10 },
};

static struct c_value unary(struct c_unit *unit);

static struct c_value constant(struct c_unit *unit, const struct type *type, s64 number)
{
	return c_number_value(type, c_number(unit, number));
}

bool c_find_constant(const char *name, s64 *value)
{
	size_t at =
		partition_point(each, c_constants, c_constant_count, strcmp(each->name, name) < 0);

	*value = at < c_constant_count ? c_constants[at].value : 0;
	return at < c_constant_count && streq(c_constants[at].name, name);
}

static bool find_number(struct c_unit *unit, const char *name, struct c_value *value)
{
	s64 number;

	if (!c_find_constant(name, &number) &&
	    !unit->host->find_enumerator(unit->host->data, name, &number))
		return false;
	*value = constant(unit,
			  number == (s32)number ? &type_int :
			  number == (u32)number ? &type_unsigned :
						  &type_long,
			  number);
	return true;
}

static struct c_value name_value(struct c_unit *unit, const char *name)
{
	struct c_symbol *symbol = c_look_up(unit, name);
	struct c_value value;

	if (symbol && symbol->kind != C_FUNCTION && symbol->kind != C_PROTOTYPE &&
	    symbol->kind != C_TYPE)
		return c_symbol_value(unit, symbol);
	/* In an expression, any of the script's variables can be named so. */
	if (!unit->function && starts_with(name, "STAP_ARG_"))
		return c_number_value(&type_long, c_named(c_node_of(unit, NODE_NAME, NULL, 0),
							  name + strlen("STAP_ARG_")));
	if (!find_number(unit, name, &value))
		c_fail_at(unit, unit->token[-1].span,
			  "'%s' is not known here%s%s\n"
			  "For a macro of the kernel's, write its value. Declare a variable of the "
			  "kernel's as extern.",
			  name, unit->broken ? "; earlier, " : "", unit->broken ?: "");
	return value;
}

static struct c_value string_value(struct c_unit *unit)
{
	const char *text = "";

	while (unit->token->kind == C_STRING && strlen(text) < UINT16_MAX)
		text = arena_printf(unit->arena, "%s%s", text, unit->token++->text);
	return (struct c_value){ VALUE_TEXT, c_array_of(unit, &type_char, strlen(text) + 1),
				 .node = c_string(unit, text) };
}

static struct c_value primary(struct c_unit *unit)
{
	const struct c_token *token = unit->token;
	struct c_value value;
	const char *name;

	if (token->kind == C_NUMBER)
		return constant(unit, token->type, unit->token++->number);
	if (token->kind == C_STRING)
		return string_value(unit);
	if (c_accept(unit, "(")) {
		if (c_sees(unit, "{"))
			c_fail(unit,
			       "statements cannot be an expression here; use a static function");
		value = c_expression(unit);
		c_expect(unit, ")");
		return value;
	}
	name = c_expect_name(unit);
	if (streq(name, "THIS") && c_accept(unit, "->")) {
		name = c_expect_name(unit);
		return name_value(unit,
				  streq(name, "__retvalue") ?
					  "STAP_RETVALUE" :
					  arena_printf(unit->arena, "STAP_ARG_%s",
						       name + (starts_with(name, "l_") ? 2 : 0)));
	}
	/* The prelude's way to ask for an enumerator that older kernels lack. */
	if (streq(name, "__constant_or") && c_accept(unit, "(")) {
		bool is_known = find_number(unit, c_expect_name(unit), &value);
		struct c_value otherwise = (c_expect(unit, ","), c_assignment(unit));

		c_expect(unit, ")");
		return is_known ? value : otherwise;
	}
	return c_sees(unit, "(") ? c_call_function(unit, name) : name_value(unit, name);
}

static struct c_value member_of(struct c_unit *unit, struct c_value object)
{
	const char *name = c_expect_name(unit);
	struct near near = { .wanted = name };
	struct member member;

	/* The prelude may say what the function behind such a pointer does. */
	if (c_sees(unit, "(")) {
		name = arena_printf(unit->arena, "__%s_%s", type_strip(object.type)->name ?: "",
				    name);
		if (!c_look_up(unit, name))
			c_fail(unit, "a handler cannot call the kernel's functions, also through a "
				     "pointer");
		return c_call_function(unit, name);
	}
	if (c_size(unit, object.type) && type_strip(object.type)->kind != CTYPE_ENUM &&
	    type_find_member(object.type, name, &member))
		return c_member(unit, object, &member);
	type_offer_members(object.type, &near);
	c_fail_at(unit, unit->token[-1].span, "'%s' has no member '%s'%s",
		  c_describe(unit, object.type), name, near_advice(&near));
}

/* Lets @target be used again. What this gives must run first: it works out the address, once. */
static const struct node *pin(struct c_unit *unit, struct c_value *target)
{
	const struct node *address = target->node;

	if (target->kind != VALUE_MEMORY || address->kind == NODE_NUMBER)
		return c_number(unit, 0);
	target->node = c_local(unit, "address");
	return c_set(unit, target->node, address);
}

/* As `target op= operand`. */
static struct c_value update(struct c_unit *unit, enum operator_kind op, struct c_value target,
			     struct c_value operand)
{
	const struct node *first = pin(unit, &target);
	struct c_value value = c_assign(unit, target, c_operate(unit, op, target, operand));

	value.node = c_then(unit, first, value.node);
	return value;
}

/* As `target++`, with any step. */
static struct c_value step_after(struct c_unit *unit, struct c_value target, int step)
{
	const struct node *first = pin(unit, &target), *kept = c_local(unit, "old");
	struct c_value old = c_read(unit, target);

	first = c_then(unit, first, c_set(unit, kept, old.node));
	old.node = kept;
	target = c_assign(unit, target,
			  c_operate(unit, OP_ADD, old, constant(unit, &type_int, step)));
	old.node = c_then(unit, c_then(unit, first, target.node), kept);
	return old;
}

static struct c_value postfix(struct c_unit *unit)
{
	for (struct c_value value = primary(unit);;) {
		if (c_accept(unit, "[")) {
			value = c_dereference(unit,
					      c_operate(unit, OP_ADD, value, c_expression(unit)));
			c_expect(unit, "]");
		} else if (c_accept(unit, ".")) {
			value = member_of(unit, value);
		} else if (c_accept(unit, "->")) {
			value = member_of(unit, c_dereference(unit, value));
		} else if (c_sees(unit, "++") || c_sees(unit, "--")) {
			value = step_after(unit, value, c_token_is(unit->token++, "++") ? 1 : -1);
		} else {
			return value;
		}
	}
}

static struct c_value size_of(struct c_unit *unit)
{
	const struct type *type;

	if (c_sees(unit, "(") && c_sees_type(unit, unit->token + 1)) {
		unit->token++;
		type = c_type_name(unit);
		c_expect(unit, ")");
	} else {
		type = unary(unit).type;
	}
	return constant(unit, &type_unsigned_long, (s64)c_size(unit, type));
}

static struct c_value prefixed(struct c_unit *unit)
{
	struct c_value zero = constant(unit, &type_int, 0),
		       minus_one = constant(unit, &type_int, -1);
	const struct type *type;

	if (c_sees(unit, "(") && c_sees_type(unit, unit->token + 1)) {
		unit->token++;
		type = c_type_name(unit);
		c_expect(unit, ")");
		return c_convert(unit, unary(unit), type);
	}
	if (c_accept(unit, "sizeof"))
		return size_of(unit);
	if (c_accept(unit, "*"))
		return c_dereference(unit, unary(unit));
	if (c_accept(unit, "&"))
		return c_address(unit, unary(unit));
	if (c_accept(unit, "!"))
		return c_operate(unit, OP_EQUAL, unary(unit), zero);
	if (c_accept(unit, "~"))
		return c_operate(unit, OP_XOR, unary(unit), minus_one);
	if (c_accept(unit, "-"))
		return c_operate(unit, OP_SUBTRACT, zero, unary(unit));
	if (c_accept(unit, "+"))
		return c_operate(unit, OP_ADD, unary(unit), zero);
	if (c_accept(unit, "++"))
		return update(unit, OP_SUBTRACT, unary(unit), minus_one);
	return c_accept(unit, "--") ? update(unit, OP_ADD, unary(unit), minus_one) : postfix(unit);
}

static struct c_value unary(struct c_unit *unit)
{
	struct c_value value;

	c_enter(unit);
	value = prefixed(unit);
	c_leave(unit);
	return value;
}

static const struct c_operator *find_operator(const struct c_unit *unit, bool assigns)
{
	for (size_t i = 0; unit->token->kind == C_SYMBOL && i < ARRAY_SIZE(operators); i++)
		if (streq(unit->token->text, assigns ? operators[i].assignment : operators[i].text))
			return &operators[i];
	return NULL;
}

static struct c_value binary(struct c_unit *unit, int lowest)
{
	struct c_value left = unary(unit);

	for (const struct c_operator *found;
	     (found = find_operator(unit, false)) && found->precedence >= lowest;) {
		unit->token++;
		left = c_operate(unit, found->op, left, binary(unit, found->precedence + 1));
	}
	return left;
}

static struct c_value choose(struct c_unit *unit, const struct node *condition, struct c_value one,
			     struct c_value other)
{
	if (one.kind != VALUE_TEXT || other.kind != VALUE_TEXT) {
		const struct type *type;

		one = c_read(unit, one);
		other = c_read(unit, other);
		type = c_common_type(unit, one, other);
		one = c_convert(unit, one, type);
		other = c_convert(unit, other, type);
	}
	if (condition->kind == NODE_NUMBER)
		return condition->number ? one : other;
	one.node = c_node(unit, NODE_TERNARY, condition, one.node, other.node);
	one.is_own |= other.is_own;
	return one;
}

static struct c_value conditional(struct c_unit *unit)
{
	struct c_value value = binary(unit, 1), one, other;
	const struct node *condition;

	if (!c_accept(unit, "?"))
		return value;
	c_enter(unit);
	one = value = c_read(unit, value);
	condition = c_scalar(unit, value);
	if (!c_sees(unit, ":"))
		one = c_expression(unit);
	else if (condition->kind != NODE_NUMBER)
		condition = c_set(unit, one.node = c_local(unit, "first"), condition);
	c_expect(unit, ":");
	other = conditional(unit);
	c_leave(unit);
	return choose(unit, condition, one, other);
}

struct c_value c_assignment(struct c_unit *unit)
{
	struct c_value value = conditional(unit), operand;
	const struct c_operator *found = find_operator(unit, true);

	if (!found && !c_sees(unit, "="))
		return value;
	unit->token++;
	if (value.kind == VALUE_MEMORY)
		c_writable(unit, value);
	c_enter(unit);
	operand = c_assignment(unit);
	c_leave(unit);
	return found ? update(unit, found->op, value, operand) : c_assign(unit, value, operand);
}

struct c_value c_expression(struct c_unit *unit)
{
	struct c_value value = c_assignment(unit);

	while (c_accept(unit, ",")) {
		const struct node *first = c_convert(unit, value, &type_void).node;

		value = c_read(unit, c_assignment(unit));
		value.node = c_then(unit, first, value.node);
	}
	return value;
}

s64 c_constant(struct c_unit *unit)
{
	struct span span = unit->token->span;
	const struct node *node = c_scalar(unit, conditional(unit));

	if (node->kind != NODE_NUMBER)
		c_fail_at(unit, span, "this is not a constant");
	return node->number;
}
