#include "syntax/parser.h"

void parser_expected(struct parser *parser, const char *what)
{
	preprocessor_expected(&parser->preprocessor, what, &parser->token);
}

struct token parser_take(struct parser *parser)
{
	struct token token = parser->token;

	parser->token = preprocessor_next(&parser->preprocessor);
	return token;
}

bool parser_accept(struct parser *parser, const char *text)
{
	if (!parser_sees(parser, text))
		return false;
	parser_take(parser);
	return true;
}

void parser_expect(struct parser *parser, const char *text)
{
	if (!parser_accept(parser, text))
		parser_expected(parser, arena_printf(parser->arena, "'%s'", text));
}

struct token parser_expect_name(struct parser *parser, const char *what)
{
	if (parser->token.kind != TOKEN_NAME || parser->token.text[0] == '$')
		parser_expected(parser, what);
	return parser_take(parser);
}

static void fail_too_deep(struct parser *parser, struct span span)
{
	parser_fail(parser, span,
		    "the script nests more than %d deep, the limit\n"
		    "each operator in a chain, and each `else if`, is one level",
		    NESTING_LIMIT);
}

/*
 * This only protects the parser's own stack, on the way down; heights are checked on the way up. A
 * level of a tree takes at most two entries: one for its operator and one for parentheses.
 */
bool parser_enter(struct parser *parser)
{
	if (parser->depth > 2 * NESTING_LIMIT) {
		fail_too_deep(parser, parser->token.span);
		return false;
	}
	parser->depth++;
	return true;
}

void parser_leave(struct parser *parser)
{
	parser->depth--;
}

struct node *parser_node_of(struct parser *parser, enum node_kind kind, struct span span,
			    const struct node *const *children, size_t count)
{
	struct node *node = node_new(parser->arena, kind, span, count);

	for (size_t i = 0; i < count; i++) {
		node->children[i] = children[i];
		if (children[i])
			node->height = MAX(node->height, children[i]->height + 1);
	}
	if (node->height > NESTING_LIMIT)
		fail_too_deep(parser, span);
	return node;
}

void parser_push(struct parser *parser, const struct node *node)
{
	vec_push(&parser->pending, node);
}

struct node *parser_collect(struct parser *parser, enum node_kind kind, struct span span,
			    size_t mark)
{
	size_t count = parser->pending.count - mark;

	parser->pending.count = mark;
	return parser_node_of(parser, kind, span, count ? &parser->pending.items[mark] : NULL,
			      count);
}

struct span span_join(struct span first, struct span last)
{
	if (first.source == last.source && last.offset > first.offset)
		first.length = last.offset + last.length - first.offset;
	return first;
}
