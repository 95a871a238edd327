#include "syntax/ast.h"

const struct operator_syntax operator_table[] = {
	[OP_NONE] = { "=", PRECEDENCE_ASSIGN, "=" },
	[OP_ADD] = { "+", PRECEDENCE_ADD, "+=" },
	[OP_SUBTRACT] = { "-", PRECEDENCE_ADD, "-=" },
	[OP_MULTIPLY] = { "*", PRECEDENCE_MULTIPLY, "*=" },
	[OP_DIVIDE] = { "/", PRECEDENCE_MULTIPLY, "/=" },
	[OP_REMAINDER] = { "%", PRECEDENCE_MULTIPLY, "%=" },
	[OP_AND] = { "&", PRECEDENCE_AND, "&=" },
	[OP_OR] = { "|", PRECEDENCE_OR, "|=" },
	[OP_XOR] = { "^", PRECEDENCE_XOR, "^=" },
	[OP_SHIFT_LEFT] = { "<<", PRECEDENCE_SHIFT, "<<=" },
	[OP_SHIFT_RIGHT] = { ">>", PRECEDENCE_SHIFT, ">>=" },
	[OP_SHIFT_RIGHT_UNSIGNED] = { ">>>", PRECEDENCE_SHIFT, NULL },
	[OP_EQUAL] = { "==", PRECEDENCE_COMPARE, NULL },
	[OP_NOT_EQUAL] = { "!=", PRECEDENCE_COMPARE, NULL },
	[OP_LESS] = { "<", PRECEDENCE_COMPARE, NULL },
	[OP_LESS_EQUAL] = { "<=", PRECEDENCE_COMPARE, NULL },
	[OP_GREATER] = { ">", PRECEDENCE_COMPARE, NULL },
	[OP_GREATER_EQUAL] = { ">=", PRECEDENCE_COMPARE, NULL },
	[OP_LOGICAL_AND] = { "&&", PRECEDENCE_LOGICAL_AND, NULL },
	[OP_LOGICAL_OR] = { "||", PRECEDENCE_LOGICAL_OR, NULL },
	[OP_CONCATENATE] = { ".", PRECEDENCE_CONCATENATE, ".=" },
	[OP_MATCH] = { "=~", PRECEDENCE_COMPARE, NULL },
	[OP_NOT_MATCH] = { "!~", PRECEDENCE_COMPARE, NULL },
	[OP_SAMPLE] = { "<<<", PRECEDENCE_ASSIGN, "<<<" },
	[OP_NEGATE] = { "-", PRECEDENCE_UNARY, NULL },
	[OP_PLUS] = { "+", PRECEDENCE_UNARY, NULL },
	[OP_NOT] = { "!", PRECEDENCE_UNARY, NULL },
	[OP_COMPLEMENT] = { "~", PRECEDENCE_UNARY, NULL },
};

struct node *node_new(struct arena *arena, enum node_kind kind, struct span span, u32 count)
{
	struct node *node = arena_alloc(arena, sizeof(*node) + count * sizeof(struct node *));

	node->kind = kind;
	node->span = span;
	node->count = count;
	return node;
}
