/* Trees back to text, with only the parentheses that precedence needs. */
#include "syntax/ast.h"

enum {
	INDENT_LIMIT = 16 /* keeps the text of a deep tree linear in its size */
};

static void print_embedded(const struct node *node, struct text *text)
{
	text_printf(text, "%%{%.*s%%}", (int)node->number, node->text);
}

static enum precedence precedence_of(const struct node *node)
{
	switch (node->kind) {
	case NODE_ASSIGN:
		return PRECEDENCE_ASSIGN;
	case NODE_TERNARY:
		return PRECEDENCE_TERNARY;
	case NODE_IN:
		return PRECEDENCE_IN;
	case NODE_BINARY:
		return operator_table[node->op].precedence;
	case NODE_UNARY:
	case NODE_ADDRESS:
		return PRECEDENCE_UNARY;
	case NODE_NUMBER:
		return node->number < 0 ? PRECEDENCE_UNARY : PRECEDENCE_PRIMARY;
	case NODE_POSTFIX:
	case NODE_PRETTY:
		return PRECEDENCE_POSTFIX;
	default:
		return PRECEDENCE_PRIMARY;
	}
}

static void print_expression(const struct node *node, struct text *text);

static void print_enclosed(const struct node *node, bool parentheses, struct text *text)
{
	text_add_string(text, parentheses ? "(" : "");
	print_expression(node, text);
	text_add_string(text, parentheses ? ")" : "");
}

static void print_operand(const struct node *node, enum precedence loosest, struct text *text)
{
	print_enclosed(node, precedence_of(node) < loosest, text);
}

/* The children from @first on, between the two characters of @brackets. */
static void print_list(const struct node *node, u32 first, const char *brackets, struct text *text)
{
	text_add_char(text, brackets[0]);
	for (u32 i = first; i < node->count; i++) {
		text_add_string(text, i > first ? ", " : "");
		print_expression(node->children[i], text);
	}
	text_add_char(text, brackets[1]);
}

static void print_infix(const struct node *node, const char *symbol, enum precedence left,
			enum precedence right, struct text *text)
{
	print_operand(node->children[0], left, text);
	text_printf(text, " %s ", symbol);
	print_operand(node->children[1], right, text);
}

static void print_pretty(const struct node *node, struct text *text)
{
	const struct node *operand = node->children[0];

	/* After a plain name, a $ would be part of the name. */
	print_enclosed(operand,
		       operand->kind == NODE_NAME || precedence_of(operand) < PRECEDENCE_PRIMARY,
		       text);
	text_add_repeated(text, '$', node->number);
}

static void print_expression(const struct node *node, struct text *text)
{
	switch (node->kind) {
	case NODE_NUMBER:
		text_printf(text, "%" PRId64, node->number);
		break;
	case NODE_STRING:
		text_add_quoted(text, node->text);
		break;
	case NODE_EMBEDDED:
		print_embedded(node, text);
		break;
	case NODE_NAME:
		text_add_string(text, node->text);
		break;
	case NODE_WILDCARD:
		text_add_char(text, '*');
		break;
	case NODE_INDEX:
		print_operand(node->children[0], PRECEDENCE_PRIMARY, text);
		print_list(node, 1, "[]", text);
		break;
	case NODE_IN:
		print_list(node, 1, "[]", text);
		text_add_string(text, " in ");
		print_expression(node->children[0], text);
		break;
	case NODE_UNARY:
	case NODE_ADDRESS:
		/* Two signs in a row could read as another: `--`, `&&` or `!~`. */
		text_add_string(text,
				node->kind == NODE_UNARY ? operator_table[node->op].text : "&");
		print_operand(node->children[0], PRECEDENCE_POSTFIX, text);
		break;
	case NODE_BINARY:
		print_infix(node, operator_table[node->op].text, precedence_of(node),
			    precedence_of(node) + 1, text);
		break;
	case NODE_TERNARY:
		print_infix(node, "?", PRECEDENCE_LOGICAL_OR, PRECEDENCE_ASSIGN, text);
		text_add_string(text, " : ");
		print_operand(node->children[2], PRECEDENCE_TERNARY, text);
		break;
	case NODE_ASSIGN:
		print_infix(node, operator_table[node->op].assignment, PRECEDENCE_LOGICAL_OR,
			    PRECEDENCE_ASSIGN, text);
		break;
	case NODE_POSTFIX:
		print_operand(node->children[0], PRECEDENCE_PRIMARY, text);
		text_add_string(text, node->op == OP_ADD ? "++" : "--");
		break;
	case NODE_CALL:
	case NODE_AT:
		text_printf(text, "%s%s", node->kind == NODE_AT ? "@" : "", node->text);
		if (node->kind == NODE_CALL || node->count)
			print_list(node, 0, "()", text);
		break;
	case NODE_CONTEXT:
		text_printf(text, "$%s", node->text);
		break;
	case NODE_MEMBER:
		print_operand(node->children[0], PRECEDENCE_PRIMARY, text);
		text_printf(text, "->%s", node->text);
		break;
	case NODE_PRETTY:
		print_pretty(node, text);
		break;
	default:
		BUG("a statement within an expression");
	}
}

/* Adds @prefix and @node, if there is a node. */
static void print_optional(const char *prefix, const struct node *node, struct text *text)
{
	if (node) {
		text_add_string(text, prefix);
		print_expression(node, text);
	}
}

static void print_statement(const struct node *node, unsigned indent, struct text *text);

static void start_line(unsigned indent, struct text *text)
{
	text_add_char(text, '\n');
	text_add_repeated(text, '\t', MIN(indent, INDENT_LIMIT));
}

static void print_block(const struct node *node, unsigned indent, struct text *text)
{
	text_add_char(text, '{');
	for (u32 i = 0; i < node->count; i++) {
		start_line(indent + 1, text);
		print_statement(node->children[i], indent + 1, text);
	}
	if (node->count)
		start_line(indent, text);
	text_add_char(text, '}');
}

/* The statement that an `if` or a loop governs. */
static void print_body(const struct node *node, unsigned indent, struct text *text)
{
	if (node->kind == NODE_BLOCK)
		text_add_char(text, ' ');
	else
		start_line(++indent, text);
	print_statement(node, indent, text);
}

static void print_if(const struct node *node, unsigned indent, struct text *text)
{
	const struct node *then = node->children[1], *otherwise = node->children[2];

	text_add_string(text, "if ");
	print_enclosed(node->children[0], true, text);
	print_body(then, indent, text);
	if (!otherwise)
		return;
	if (then->kind == NODE_BLOCK)
		text_add_char(text, ' ');
	else
		start_line(indent, text);
	text_add_string(text, "else");
	if (otherwise->kind == NODE_IF) {
		text_add_char(text, ' ');
		print_if(otherwise, indent, text);
	} else {
		print_body(otherwise, indent, text);
	}
}

static void print_for(const struct node *node, unsigned indent, struct text *text)
{
	if (!node->children[0] && node->children[1] && !node->children[2]) {
		print_optional("while (", node->children[1], text);
	} else {
		text_add_string(text, "for (");
		print_optional("", node->children[0], text);
		text_add_char(text, ';');
		print_optional(" ", node->children[1], text);
		text_add_char(text, ';');
		print_optional(" ", node->children[2], text);
	}
	text_add_char(text, ')');
	print_body(node->children[3], indent, text);
}

static void print_order(const struct node *loop, s64 column, struct text *text)
{
	if (loop->number == column || loop->number == -column)
		text_add_char(text, loop->number > 0 ? '+' : '-');
}

static void print_foreach(const struct node *node, unsigned indent, struct text *text)
{
	text_add_string(text, "foreach (");
	if (node->children[FOREACH_VALUE])
		text_printf(text, "%s = ", node->children[FOREACH_VALUE]->text);
	for (u32 i = FOREACH_KEYS; i < node->count; i++) {
		print_optional(i == FOREACH_KEYS ? "[" : ", ", node->children[i], text);
		print_order(node, i - FOREACH_KEYS + 1, text);
	}
	print_optional("] in ", node->children[FOREACH_ARRAY], text);
	if (node->text)
		text_printf(text, " @%s", node->text);
	print_order(node, SORT_BY_VALUE, text);
	print_optional(" limit ", node->children[FOREACH_LIMIT], text);
	text_add_char(text, ')');
	print_body(node->children[FOREACH_BODY], indent, text);
}

static void print_try(const struct node *node, unsigned indent, struct text *text)
{
	text_add_string(text, "try");
	print_body(node->children[0], indent, text);
	text_add_string(text, " catch");
	if (node->children[1])
		text_printf(text, " (%s)", node->children[1]->text);
	print_body(node->children[2], indent, text);
}

static void print_statement(const struct node *node, unsigned indent, struct text *text)
{
	static const char *const keywords[] = {
		[NODE_EVALUATE] = "", [NODE_BREAK] = "break",	[NODE_CONTINUE] = "continue",
		[NODE_NEXT] = "next", [NODE_RETURN] = "return", [NODE_DELETE] = "delete",
	};

	switch (node->kind) {
	case NODE_BLOCK:
		print_block(node, indent, text);
		break;
	case NODE_IF:
		print_if(node, indent, text);
		break;
	case NODE_FOR:
		print_for(node, indent, text);
		break;
	case NODE_FOREACH:
		print_foreach(node, indent, text);
		break;
	case NODE_TRY:
		print_try(node, indent, text);
		break;
	default:
		text_add_string(text, keywords[node->kind]);
		if (node->count)
			print_optional(node->kind == NODE_EVALUATE ? "" : " ", node->children[0],
				       text);
		text_add_char(text, ';');
	}
}

void component_print(const char *name, const char *argument, struct text *text)
{
	text_printf(text, "%s(", name);
	text_add_quoted(text, argument);
	text_add_char(text, ')');
}

void point_print(const struct point *point, struct text *text)
{
	vec_for_each(component, &point->components) {
		text_add_string(text, component == point->components.items ? "" : ".");
		if (component->type == TYPE_STRING)
			component_print(component->name, component->string, text);
		else if (component->type == TYPE_LONG)
			text_printf(text, "%s(%" PRId64 ")", component->name, component->number);
		else
			text_add_string(text, component->name);
	}
	if (point->optional)
		text_add_char(text, point->sufficient ? '!' : '?');
	if (point->condition) {
		text_add_string(text, " if ");
		print_enclosed(point->condition, true, text);
	}
}

static void print_points(const struct points *points, struct text *text)
{
	vec_for_each(point, points) {
		text_add_string(text, point == points->items ? "" : ", ");
		point_print(point, text);
	}
}

static void print_probe(const struct probe *probe, struct text *text)
{
	text_add_string(text, "probe ");
	if (probe->names.count) {
		print_points(&probe->names, text);
		text_add_string(text, probe->body ? " = " : " += ");
	}
	print_points(&probe->points, text);
	if (probe->body)
		print_body(probe->body, 0, text);
	if (probe->body && probe->epilogue)
		text_add_char(text, ',');
	if (probe->epilogue)
		print_body(probe->epilogue, 0, text);
	text_add_char(text, '\n');
}

static void print_typed(const char *name, enum value_type type, struct text *text)
{
	text_add_string(text, name);
	if (type != TYPE_UNKNOWN)
		text_add_string(text, type == TYPE_LONG ? ":long" : ":string");
}

static void print_function(const struct function *function, struct text *text)
{
	text_add_string(text, function->is_private ? "private function " : "function ");
	print_typed(function->name, function->type, text);
	text_add_char(text, '(');
	vec_for_each(parameter, &function->parameters) {
		text_add_string(text, parameter == function->parameters.items ? "" : ", ");
		print_typed(parameter->name, parameter->type, text);
	}
	text_add_char(text, ')');
	if (function->priority)
		text_printf(text, ":%" PRId64, function->priority);
	if (function->body->kind == NODE_EMBEDDED) {
		text_add_char(text, ' ');
		print_embedded(function->body, text);
	} else {
		print_body(function->body, 0, text);
	}
	text_add_char(text, '\n');
}

static void print_global(const struct global *global, struct text *text)
{
	text_printf(text, "%sglobal %s%s", global->is_private ? "private " : "", global->name,
		    global->wraps ? "%" : "");
	if (global->size)
		text_printf(text, "[%" PRId64 "]", global->size);
	print_optional(" = ", global->initial, text);
	text_add_char(text, '\n');
}

void script_print(const struct script *script, struct text *text)
{
	vec_for_each(use, &script->embedded) {
		if (use->is_at_file_scope) {
			print_embedded(use->node, text);
			text_add_char(text, '\n');
		}
	}
	vec_for_each(global, &script->globals)
		print_global(*global, text);
	vec_for_each(function, &script->functions)
		print_function(*function, text);
	vec_for_each(alias, &script->aliases)
		print_probe(*alias, text);
	vec_for_each(probe, &script->probes)
		print_probe(*probe, text);
}
