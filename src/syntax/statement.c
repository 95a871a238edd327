/* Parses statements. */
#include "syntax/parser.h"

static const struct node *parse_statement(struct parser *parser);

const struct node *parse_block(struct parser *parser)
{
	struct span open = parser->token.span;
	size_t mark = parser->pending.count;

	parser_expect(parser, "{");
	while (!parser_at_end(parser) && !parser_sees(parser, "}"))
		if (!parser_accept(parser, ";"))
			parser_push(parser, parse_statement(parser));

	const struct node *block = parser_collect(parser, NODE_BLOCK, open, mark);

	if (!parser_accept(parser, "}"))
		parser_fail(parser, open, "this { has no closing }");
	return block;
}

/* Each of these begins after its keyword, which is at @span. */

static const struct node *parse_if(struct parser *parser, struct span span)
{
	const struct node *condition = parse_parenthesized(parser);
	const struct node *then = parse_statement(parser);
	const struct node *otherwise =
		parser_accept(parser, "else") ? parse_statement(parser) : NULL;

	return parser_node(parser, NODE_IF, span, condition, then, otherwise);
}

static const struct node *parse_while(struct parser *parser, struct span span)
{
	const struct node *condition = parse_parenthesized(parser);
	const struct node *body = parse_statement(parser);

	return parser_node(parser, NODE_FOR, span, NULL, condition, NULL, body);
}

static const struct node *parse_clause(struct parser *parser, const char *end)
{
	const struct node *clause = parser_sees(parser, end) ? NULL : parse_expression(parser);

	parser_expect(parser, end);
	return clause;
}

static const struct node *parse_for(struct parser *parser, struct span span)
{
	parser_expect(parser, "(");

	const struct node *start = parse_clause(parser, ";");
	const struct node *condition = parse_clause(parser, ";");
	const struct node *step = parse_clause(parser, ")");
	const struct node *body = parse_statement(parser);

	return parser_node(parser, NODE_FOR, span, start, condition, step, body);
}

/* Takes a `+` or `-`, if one comes next, as the order in which to sort by @column. */
static bool accept_order(struct parser *parser, s64 column, s64 *order)
{
	bool descending = parser_sees(parser, "-");

	if (!descending && !parser_sees(parser, "+"))
		return false;
	if (*order)
		parser_fail(parser, parser->token.span, "a foreach can sort by only one thing");
	parser_take(parser);
	*order = descending ? -column : column;
	return true;
}

static void push_foreach_keys(struct parser *parser, s64 *order)
{
	bool bracketed = parser_accept(parser, "[");
	s64 column = 0;

	do {
		if (++column == SORT_BY_VALUE)
			parser_fail(parser, parser->token.span, "this foreach has too many keys");
		parser_push(parser, parse_name(parser));
		accept_order(parser, column, order);
	} while (bracketed && parser_accept(parser, ","));
	if (bracketed)
		parser_expect(parser, "]");
}

/* Pushes the keys of `[value =] keys`, and returns the value's name or NULL. */
static const struct node *parse_foreach_variables(struct parser *parser, s64 *order)
{
	bool bracketed = parser_sees(parser, "[");

	push_foreach_keys(parser, order);
	if (bracketed || !parser_accept(parser, "="))
		return NULL;

	/* What looked like the only key was the value. */
	const struct node *value = parser->pending.items[--parser->pending.count];

	*order *= SORT_BY_VALUE;
	push_foreach_keys(parser, order);
	return value;
}

static const struct node *parse_foreach(struct parser *parser, struct span span)
{
	const struct node *parts[FOREACH_KEYS] = {};
	const char *extractor = NULL;
	size_t mark = parser->pending.count;
	bool in_builtin_macro = parser->token.in_builtin_macro;
	s64 order = 0;

	for (size_t i = 0; i < FOREACH_KEYS; i++)
		parser_push(parser, NULL);
	parser_expect(parser, "(");
	parts[FOREACH_VALUE] = parse_foreach_variables(parser, &order);
	parser_expect(parser, "in");
	parts[FOREACH_ARRAY] = parse_array(parser);
	if (parser_sees(parser, "["))
		parts[FOREACH_ARRAY] = parse_index(parser, parts[FOREACH_ARRAY]);
	if (parser->token.kind == TOKEN_AT)
		extractor = parser_take(parser).text;
	if (!accept_order(parser, SORT_BY_VALUE, &order) && extractor)
		parser_expected(parser, "'+' or '-' to give the order");
	if (parser_accept(parser, "limit"))
		parts[FOREACH_LIMIT] = parse_expression(parser);
	parser_expect(parser, ")");
	parts[FOREACH_BODY] = parse_statement(parser);
	memcpy(&parser->pending.items[mark], parts, sizeof(parts));

	struct node *node = parser_collect(parser, NODE_FOREACH, span, mark);

	node->number = order;
	node->text = extractor;
	node->in_builtin_macro = in_builtin_macro;
	return node;
}

static const struct node *parse_try(struct parser *parser, struct span span)
{
	const struct node *body = parse_block(parser), *message = NULL;

	parser_expect(parser, "catch");
	if (parser_accept(parser, "(")) {
		message = parse_name(parser);
		parser_expect(parser, ")");
	}

	const struct node *handler = parse_block(parser);

	return parser_node(parser, NODE_TRY, span, body, message, handler);
}

static const struct node *parse_return(struct parser *parser, struct span span)
{
	bool bare = parser_sees(parser, ";") || parser_sees(parser, "}") || parser_at_end(parser);

	if (!parser->may_return)
		parser_fail(parser, span,
			    "'return' outside a function\n'next' leaves a probe handler");
	return parser_node(parser, NODE_RETURN, span, bare ? NULL : parse_expression(parser));
}

/* A statement that contains no other, and so may end with a semicolon. */
static const struct node *parse_simple_statement(struct parser *parser)
{
	struct span span = parser->token.span;

	if (parser_sees(parser, ";"))
		return node_new(parser->arena, NODE_BLOCK, span, 0);
	if (parser_accept(parser, "break"))
		return node_new(parser->arena, NODE_BREAK, span, 0);
	if (parser_accept(parser, "continue"))
		return node_new(parser->arena, NODE_CONTINUE, span, 0);
	if (parser_accept(parser, "next"))
		return node_new(parser->arena, NODE_NEXT, span, 0);
	if (parser_accept(parser, "return"))
		return parse_return(parser, span);
	if (parser_accept(parser, "delete"))
		return parser_node(parser, NODE_DELETE, span, parse_expression(parser));
	if (parser->token.kind == TOKEN_KEYWORD)
		parser_expected(parser, "a statement or '}'");
	return parser_node(parser, NODE_EVALUATE, span, parse_expression(parser));
}

static const struct node *parse_statement(struct parser *parser)
{
	struct span span = parser->token.span;
	const struct node *node;

	if (!parser_enter(parser))
		return node_new(parser->arena, NODE_BLOCK, span, 0);
	if (parser_sees(parser, "{")) {
		node = parse_block(parser);
	} else if (parser_accept(parser, "if")) {
		node = parse_if(parser, span);
	} else if (parser_accept(parser, "while")) {
		node = parse_while(parser, span);
	} else if (parser_accept(parser, "for")) {
		node = parse_for(parser, span);
	} else if (parser_accept(parser, "foreach")) {
		node = parse_foreach(parser, span);
	} else if (parser_accept(parser, "try")) {
		node = parse_try(parser, span);
	} else {
		node = parse_simple_statement(parser);
		parser_accept(parser, ";");
	}
	parser_leave(parser);
	return node;
}
