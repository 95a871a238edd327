/*
 * What the files of the recursive-descent parser share. No function here returns NULL: after an
 * error each returns some tree, and the whole result is dropped (see syntax/preprocess.h).
 */
#pragma once

#include "syntax/preprocess.h"

struct parser {
	struct preprocessor preprocessor;
	struct arena *arena;
	struct script *script;
	struct token token; /* the next one, not yet taken */
	unsigned depth;
	size_t brace_points; /* made so far */
	bool may_return;
	bool in_tapset;

	/* A stack of finished nodes that wait for their parent. */
	VEC(const struct node *) pending;
};

#define parser_fail(parser, ...) preprocessor_fail(&(parser)->preprocessor, __VA_ARGS__)

/* Fails at the next token, which is not @what. */
void parser_expected(struct parser *parser, const char *what);

static inline bool parser_sees(const struct parser *parser, const char *text)
{
	return token_is(&parser->token, text);
}

static inline bool parser_at_end(const struct parser *parser)
{
	return parser->token.kind == TOKEN_END || parser->preprocessor.failed;
}

/* Take the next token: whatever it is, if it is @text, or failing unless it is @text. */
struct token parser_take(struct parser *parser);
bool parser_accept(struct parser *parser, const char *text);
void parser_expect(struct parser *parser, const char *text);

/* Takes the name of a variable or function; @what describes it for the error. */
struct token parser_expect_name(struct parser *parser, const char *what);

/* These bracket every recursive call. Past the nesting limit, the first fails the parse. */
bool parser_enter(struct parser *parser);
void parser_leave(struct parser *parser);

/* From @first to the end of @last, if macros have left them in order. */
struct span span_join(struct span first, struct span last);

/* A node with the children given, which may be NULL. */
#define parser_node(parser, kind, span, ...)                                                       \
	({                                                                                         \
		const struct node *children_[] = { __VA_ARGS__ };                                  \
		parser_node_of(parser, kind, span, children_, ARRAY_SIZE(children_));              \
	})

struct node *parser_node_of(struct parser *parser, enum node_kind kind, struct span span,
			    const struct node *const *children, size_t count);

/* A node whose children are those pending since the stack held @mark. */
struct node *parser_collect(struct parser *parser, enum node_kind kind, struct span span,
			    size_t mark);
void parser_push(struct parser *parser, const struct node *node);

/* syntax/expression.c */
const struct node *parse_expression(struct parser *parser);
const struct node *parse_parenthesized(struct parser *parser);
const struct node *parse_literal(struct parser *parser);
const struct node *parse_name(struct parser *parser);
const struct node *parse_array(struct parser *parser); /* a name or a histogram */
const struct node *parse_index(struct parser *parser, const struct node *base);

/* syntax/parse.c: takes a TOKEN_C. */
const struct node *parse_embedded(struct parser *parser, struct embedded_use use);

/* syntax/statement.c */
const struct node *parse_block(struct parser *parser);

/* syntax/point.c: adds a list with commas to @points. */
void parse_points(struct parser *parser, struct points *points);
