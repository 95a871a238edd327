/*
 * Cuts text into tokens. The lexer reports nothing: what is wrong becomes a TOKEN_JUNK, which is an
 * error only if no conditional drops it.
 */
#pragma once

#include "base/arena.h"
#include "base/diag.h"

enum token_kind {
	TOKEN_END,
	TOKEN_NAME,    /* `$name` too */
	TOKEN_KEYWORD, /* `if` */
	TOKEN_SYMBOL,  /* `+=` */
	TOKEN_AT,      /* `@name`; the text has no @ */
	TOKEN_NUMBER,
	TOKEN_STRING,	/* the text has its escapes decoded, and .number is its length */
	TOKEN_ARGUMENT, /* `$1`, `@1`, `$#` or `@#` */
	TOKEN_C,	/* `%{ ... %}`; the text is in the source, and .number is its length */
	TOKEN_JUNK,	/* the text says what is wrong */
};

struct token {
	enum token_kind kind;
	bool spaced;	       /* white space or a comment comes before it */
	bool in_builtin_macro; /* though its span is where the macro is used */
	struct span span;
	const char *text;
	const char *doc; /* the inside of the doc comment right before it, or NULL */
	size_t doc_length;
	s64 number;
};

/* Starts as `{ arena, source, source->text }`. The text must end with a NUL. */
struct lexer {
	struct arena *arena;
	const struct source *source;
	const char *at;
};

/* The next token; TOKEN_END again and again at the end. */
struct token lexer_next(struct lexer *lexer);

/* Takes the letters and digits that come next, with no space before them. */
const char *lexer_take_word(struct lexer *lexer);

/* Whether @token is this keyword or symbol. */
static inline bool token_is(const struct token *token, const char *text)
{
	return (token->kind == TOKEN_KEYWORD || token->kind == TOKEN_SYMBOL) &&
	       token->text[0] == text[0] && streq(token->text, text);
}

/* How a message names @token. */
const char *token_describe(struct arena *arena, const struct token *token);

/* The doc comment before @token without its frame of stars, or NULL. */
const char *token_doc(struct arena *arena, const struct token *token);
