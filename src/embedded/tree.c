#include "embedded/c.h"

enum {
	NODE_LIMIT = 4000000 /* with the tokens, as .work counts them */
};

struct node *c_node_of(struct c_unit *unit, enum node_kind kind, const struct node *const *children,
		       size_t count)
{
	struct node *node = node_new(unit->arena, kind, unit->token->span, count);

	for (size_t i = 0; i < count; i++) {
		node->children[i] = children[i];
		node->height = MAX(node->height, children[i] ? children[i]->height + 1 : 0);
	}
	if (node->height > NESTING_LIMIT / 2 || ++unit->work > NODE_LIMIT)
		c_fail(unit, "this C is too complex");
	return node;
}

const struct node *c_named(struct node *node, const char *name)
{
	node->text = name;
	return node;
}

const struct node *c_number(struct c_unit *unit, s64 number)
{
	struct node *node = c_node_of(unit, NODE_NUMBER, NULL, 0);

	node->number = number;
	return node;
}

const struct node *c_string(struct c_unit *unit, const char *text)
{
	return c_named(c_node_of(unit, NODE_STRING, NULL, 0), text);
}

const struct node *c_local(struct c_unit *unit, const char *hint)
{
	return c_named(c_node_of(unit, NODE_NAME, NULL, 0),
		       arena_printf(unit->arena, "__c%u_%s", ++unit->names, hint));
}

bool embedded_made_local(const char *name)
{
	return starts_with(name, "__c") && name[3] >= '1' && name[3] <= '9';
}

static bool fold(enum operator_kind op, s64 a, s64 b, s64 *result)
{
	bool divides = b && (b != -1 || a != INT64_MIN);
	const s64 results[] = {
		[OP_ADD] = (s64)((u64)a + b),
		[OP_SUBTRACT] = (s64)((u64)a - b),
		[OP_MULTIPLY] = (s64)((u64)a * b),
		[OP_DIVIDE] = divides ? a / b : 0,
		[OP_REMAINDER] = divides ? a % b : 0,
		[OP_AND] = a & b,
		[OP_OR] = a | b,
		[OP_XOR] = a ^ b,
		[OP_SHIFT_LEFT] = (s64)((u64)a << (b & 63)),
		[OP_SHIFT_RIGHT] = a >> (b & 63),
		[OP_SHIFT_RIGHT_UNSIGNED] = (s64)((u64)a >> (b & 63)),
		[OP_EQUAL] = a == b,
		[OP_NOT_EQUAL] = a != b,
		[OP_LESS] = a<b, [OP_LESS_EQUAL] = a <= b, [OP_GREATER] = a> b,
		[OP_GREATER_EQUAL] = a >= b,
		[OP_LOGICAL_AND] = a && b,
		[OP_LOGICAL_OR] = a || b,
	};

	*result = results[op];
	return divides || (op != OP_DIVIDE && op != OP_REMAINDER);
}

const struct node *c_binary(struct c_unit *unit, enum operator_kind op, const struct node *left,
			    const struct node *right)
{
	struct node *node;
	s64 result;

	if (left->kind == NODE_NUMBER && right->kind == NODE_NUMBER &&
	    fold(op, left->number, right->number, &result))
		return c_number(unit, result);
	if (right->kind == NODE_NUMBER && right->number == (op == OP_MULTIPLY) &&
	    (op == OP_ADD || op == OP_MULTIPLY || op == OP_SHIFT_RIGHT_UNSIGNED))
		return left;
	node = c_node(unit, NODE_BINARY, left, right);
	node->op = op;
	return node;
}

const struct node *c_set(struct c_unit *unit, const struct node *name, const struct node *value)
{
	return c_node(unit, NODE_ASSIGN, name, value);
}

const struct node *c_then(struct c_unit *unit, const struct node *first, const struct node *second)
{
	return first->kind == NODE_NUMBER ? second : c_call(unit, "__c_then", first, second);
}
