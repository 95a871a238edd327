/* Parses expressions. */
#include "syntax/parser.h"

static struct node *leaf(struct parser *parser, enum node_kind kind, struct span span,
			 const char *text)
{
	struct node *node = node_new(parser->arena, kind, span, 0);

	node->text = text;
	return node;
}

static struct node *number(struct parser *parser, struct span span, s64 value)
{
	struct node *node = leaf(parser, NODE_NUMBER, span, NULL);

	node->number = value;
	return node;
}

/* Stands for what could not be parsed. */
static const struct node *placeholder(struct parser *parser)
{
	return number(parser, parser->token.span, 0);
}

static struct node *with_operator(enum operator_kind op, struct node *node)
{
	node->op = op;
	return node;
}

static const struct node *negated(struct parser *parser, struct span minus,
				  const struct node *literal)
{
	return number(parser, span_join(minus, literal->span), (s64)(0 - (u64)literal->number));
}

static const struct node *parse_string(struct parser *parser)
{
	struct token token = parser_take(parser);

	if (parser->token.kind != TOKEN_STRING)
		return leaf(parser, NODE_STRING, token.span, token.text);

	AUTO_TEXT struct text text = {};

	text_add(&text, token.text, token.number);
	while (parser->token.kind == TOKEN_STRING) {
		struct token more = parser_take(parser);

		text_add(&text, more.text, more.number);
		token.span = span_join(token.span, more.span);
	}
	return leaf(parser, NODE_STRING, token.span,
		    arena_strdup(parser->arena, text_string(&text)));
}

const struct node *parse_literal(struct parser *parser)
{
	struct span start = parser->token.span;

	if (parser->token.kind == TOKEN_STRING)
		return parse_string(parser);

	bool negative = parser_accept(parser, "-");

	if (parser->token.kind != TOKEN_NUMBER)
		parser_expected(parser, negative ? "a number" : "a literal string or number");

	struct token token = parser_take(parser);
	const struct node *node = number(parser, token.span, token.number);

	return negative ? negated(parser, start, node) : node;
}

const struct node *parse_name(struct parser *parser)
{
	struct token name = parser_expect_name(parser, "a variable's name");

	return leaf(parser, NODE_NAME, name.span, name.text);
}

/* Parses `(argument, ...)` after @name, if that comes next. */
static const struct node *parse_call(struct parser *parser, enum node_kind kind,
				     const struct token *name)
{
	size_t mark = parser->pending.count;

	if (parser_accept(parser, "(") && !parser_accept(parser, ")")) {
		do
			parser_push(parser, parse_expression(parser));
		while (parser_accept(parser, ","));
		if (!parser_accept(parser, ")"))
			parser_expected(parser, "',' or ')'");
	}

	struct node *node = parser_collect(parser, kind, name->span, mark);

	node->text = name->text;
	return node;
}

const struct node *parse_array(struct parser *parser)
{
	if (parser->token.kind != TOKEN_AT)
		return parse_name(parser);

	struct token name = parser_take(parser);

	return parse_call(parser, NODE_AT, &name);
}

/* Pushes the keys of `[key, ...]`. */
static void push_keys(struct parser *parser)
{
	parser_expect(parser, "[");
	do {
		if (parser_sees(parser, "*"))
			parser_push(parser,
				    leaf(parser, NODE_WILDCARD, parser_take(parser).span, NULL));
		else
			parser_push(parser, parse_expression(parser));
	} while (parser_accept(parser, ","));
	if (!parser_accept(parser, "]"))
		parser_expected(parser, "',' or ']'");
}

const struct node *parse_index(struct parser *parser, const struct node *base)
{
	struct span span = base->kind == NODE_NAME ? base->span : parser->token.span;
	size_t mark = parser->pending.count;

	parser_push(parser, base);
	push_keys(parser);
	return parser_collect(parser, NODE_INDEX, span, mark);
}

/* Parses `[key, ...] in array`, or with @key only `in array`. */
static const struct node *parse_membership(struct parser *parser, const struct node *key)
{
	size_t mark = parser->pending.count;

	parser_push(parser, NULL);
	if (key)
		parser_push(parser, key);
	else
		push_keys(parser);

	struct span span = parser->token.span;

	parser_expect(parser, "in");

	const struct node *array = parse_array(parser);

	parser->pending.items[mark] = array;
	return parser_collect(parser, NODE_IN, span, mark);
}

static const struct node *pretty(struct parser *parser, const struct node *operand,
				 struct span span, size_t dollars)
{
	if (!dollars)
		return operand;
	if (dollars > 2)
		parser_fail(parser, span, "a value is pretty-printed by $ or $$, and no more");

	struct node *node = parser_node(parser, NODE_PRETTY, span, operand);

	node->number = (s64)dollars;
	return node;
}

/* Names @node, and wraps it if the name ends with `$` or `$$`. */
static const struct node *name_with_suffix(struct parser *parser, struct node *node,
					   const char *name)
{
	size_t length = strlen(name), dollars = 0;

	while (dollars < length && name[length - dollars - 1] == '$')
		dollars++;
	if (dollars == length)
		parser_fail(parser, node->span, "expected a name with this $");
	node->text = dollars ? arena_strndup(parser->arena, name, length - dollars) : name;
	return pretty(parser, node, node->span, dollars);
}

const struct node *parse_parenthesized(struct parser *parser)
{
	parser_expect(parser, "(");

	const struct node *inner = parse_expression(parser);

	parser_expect(parser, ")");
	return inner;
}

static const struct node *parse_primary(struct parser *parser)
{
	if (parser->token.kind == TOKEN_NUMBER || parser->token.kind == TOKEN_STRING)
		return parse_literal(parser);
	if (parser->token.kind == TOKEN_C)
		return parse_embedded(parser, (struct embedded_use){});
	if (parser->token.kind == TOKEN_AT)
		return parse_array(parser);
	if (parser_sees(parser, "["))
		return parse_membership(parser, NULL);
	if (parser_sees(parser, "("))
		return parse_parenthesized(parser);
	if (parser->token.kind != TOKEN_NAME) {
		parser_expected(parser, "an expression");
		return placeholder(parser);
	}

	struct token name = parser_take(parser);

	if (name.text[0] == '$')
		return name_with_suffix(parser, leaf(parser, NODE_CONTEXT, name.span, NULL),
					name.text + 1);
	if (parser_sees(parser, "("))
		return parse_call(parser, NODE_CALL, &name);
	return leaf(parser, NODE_NAME, name.span, name.text);
}

static const struct node *parse_member(struct parser *parser, const struct node *base)
{
	if (parser->token.kind != TOKEN_NAME && parser->token.kind != TOKEN_KEYWORD)
		parser_expected(parser, "a member's name");

	struct token name = parser_take(parser);

	return name_with_suffix(parser, parser_node(parser, NODE_MEMBER, name.span, base),
				name.text);
}

static bool sees_dollars(const struct parser *parser)
{
	const char *text = parser->token.text;

	return parser->token.kind == TOKEN_NAME && !text[strspn(text, "$")];
}

/* OP_ADD for `++`, OP_SUBTRACT for `--`, or else OP_NONE. */
static enum operator_kind step_operator(const struct parser *parser)
{
	if (parser_sees(parser, "++"))
		return OP_ADD;
	return parser_sees(parser, "--") ? OP_SUBTRACT : OP_NONE;
}

static const struct node *parse_postfix(struct parser *parser)
{
	const struct node *node = parse_primary(parser);

	for (;;) {
		struct span span = parser->token.span;

		if (parser_sees(parser, "["))
			node = parse_index(parser, node);
		else if (parser_accept(parser, "->"))
			node = parse_member(parser, node);
		else if (sees_dollars(parser))
			node = pretty(parser, node, span, strlen(parser_take(parser).text));
		else
			return node;
	}
}

/* The operator that comes next, if its precedence lies between the two given; or OP_NONE. */
static enum operator_kind next_operator(const struct parser *parser, enum precedence loosest,
					enum precedence tightest)
{
	if (parser->token.kind != TOKEN_SYMBOL)
		return OP_NONE;
	for (enum operator_kind op = OP_NONE; op <= OP_COMPLEMENT; op++) {
		const struct operator_syntax *syntax = &operator_table[op];

		if (parser_sees(parser, syntax->text) && syntax->precedence >= loosest &&
		    syntax->precedence <= tightest)
			return op;
	}
	return OP_NONE;
}

static const struct node *parse_operand(struct parser *parser, enum precedence loosest);

/* Only one `++` or `--` is taken, so that `a++ ++b` and `++a ++b` are two statements each. */
static const struct node *parse_step(struct parser *parser)
{
	enum operator_kind op = step_operator(parser);

	if (op) {
		struct span span = parser_take(parser).span;
		const struct node *target = parse_postfix(parser);

		return with_operator(op, parser_node(parser, NODE_ASSIGN, span, target,
						     number(parser, span, 1)));
	}

	const struct node *target = parse_postfix(parser);

	op = step_operator(parser);
	if (!op)
		return target;

	struct span span = parser_take(parser).span;

	return with_operator(op, parser_node(parser, NODE_POSTFIX, span, target));
}

static const struct node *parse_unary(struct parser *parser)
{
	enum operator_kind op = next_operator(parser, PRECEDENCE_UNARY, PRECEDENCE_UNARY);

	if (!op && !parser_sees(parser, "&"))
		return parse_step(parser);

	struct span span = parser_take(parser).span;
	const struct node *operand = parse_operand(parser, PRECEDENCE_UNARY);

	if (op == OP_NEGATE && operand->kind == NODE_NUMBER)
		return negated(parser, span, operand);
	return with_operator(op,
			     parser_node(parser, op ? NODE_UNARY : NODE_ADDRESS, span, operand));
}

static const struct node *parse_binary(struct parser *parser, enum operator_kind op,
				       const struct node *left)
{
	struct span span = parser_take(parser).span;
	bool matches = op == OP_MATCH || op == OP_NOT_MATCH;

	if (matches && parser->token.kind != TOKEN_STRING)
		parser_expected(parser, "a regular expression, as a literal string");

	const struct node *right = matches ?
					   parse_literal(parser) :
					   parse_operand(parser, operator_table[op].precedence + 1);

	return with_operator(op, parser_node(parser, NODE_BINARY, span, left, right));
}

static const struct node *parse_ternary(struct parser *parser, const struct node *condition)
{
	struct span span = parser_take(parser).span;
	const struct node *then = parse_expression(parser);

	parser_expect(parser, ":");

	const struct node *otherwise = parse_operand(parser, PRECEDENCE_TERNARY);

	return parser_node(parser, NODE_TERNARY, span, condition, then, otherwise);
}

/* Returns @target itself unless an assignment operator comes next. */
static const struct node *parse_assignment(struct parser *parser, const struct node *target)
{
	for (enum operator_kind op = OP_NONE; op <= OP_SAMPLE; op++) {
		const char *symbol = operator_table[op].assignment;

		if (symbol && parser_sees(parser, symbol)) {
			struct span span = parser_take(parser).span;
			const struct node *value = parse_expression(parser);

			return with_operator(op,
					     parser_node(parser, NODE_ASSIGN, span, target, value));
		}
	}
	return target;
}

/* An expression with no operator looser than @loosest outside parentheses. */
static const struct node *parse_operand(struct parser *parser, enum precedence loosest)
{
	if (!parser_enter(parser))
		return placeholder(parser);

	const struct node *node = parse_unary(parser);

	for (;;) {
		enum operator_kind op = next_operator(parser, MAX(loosest, PRECEDENCE_LOGICAL_OR),
						      PRECEDENCE_MULTIPLY);

		if (op)
			node = parse_binary(parser, op, node);
		else if (loosest <= PRECEDENCE_IN && parser_sees(parser, "in"))
			node = parse_membership(parser, node);
		else
			break;
	}
	if (loosest <= PRECEDENCE_TERNARY && parser_sees(parser, "?"))
		node = parse_ternary(parser, node);
	if (loosest == PRECEDENCE_ASSIGN)
		node = parse_assignment(parser, node);
	parser_leave(parser);
	return node;
}

const struct node *parse_expression(struct parser *parser)
{
	return parse_operand(parser, PRECEDENCE_ASSIGN);
}
