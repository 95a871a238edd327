/*
 * The preprocessor: a stream of tokens with macros expanded, arguments pasted and conditionals
 * decided. It works a token at a time, so memory does not grow with the script.
 *
 * Only a file's first error is reported. After it the stream is at its end, so the parser unwinds
 * by its ordinary paths and needs no test after each call.
 */
#pragma once

#include "base/map.h"
#include "syntax/lexer.h"
#include "syntax/parse.h"

struct tokens VEC_OF(struct token);

struct macro {
	struct span span;
	struct map parameters; /* each name's position, as a size_t */
	struct tokens body;
};

/* Tokens that are read before the rest of the file: a macro's expansion, or an argument. */
struct insertion {
	struct tokens tokens;
	size_t next;
};

struct conditional {
	struct span span;
	bool in_else;
};

struct preprocessor {
	struct parse_environment *environment;
	struct lexer lexer;
	struct map macros;
	VEC(struct insertion) insertions;
	VEC(struct conditional) conditionals;
	size_t copied_tokens, copied_bytes; /* by macros and arguments */
	bool only_warns;		    /* errors are warnings, and the file is skipped */
	bool failed;
};

void preprocessor_start(struct preprocessor *preprocessor, struct parse_environment *environment,
			const struct source *source, bool only_warns);
void preprocessor_finish(struct preprocessor *preprocessor);

/* Never a TOKEN_ARGUMENT or a TOKEN_JUNK. */
struct token preprocessor_next(struct preprocessor *preprocessor);

/* The same, but `%(`, `%?`, `%:` and `%)` are left as tokens. */
struct token preprocessor_next_expanded(struct preprocessor *preprocessor);

PRINTF_LIKE(3, 4)
void preprocessor_fail(struct preprocessor *preprocessor, struct span span, const char *format,
		       ...);

/* Fails with "expected WHAT, saw TOKEN". */
void preprocessor_expected(struct preprocessor *preprocessor, const char *what,
			   const struct token *token);

/* Reads a condition, from after its `%(` to its `%?`, and says whether it is true. */
bool condition_evaluate(struct preprocessor *preprocessor);

/* Parses a library's .stp file. With @only_warns, what is wrong with it is a warning. */
const struct script *parse_tapset(struct parse_environment *environment,
				  const struct source *source, bool only_warns);

/* The same for a .stpm file. Its macros are added to @macros, unless it has their names. */
bool parse_macros(struct parse_environment *environment, const struct source *source,
		  bool only_warns, struct map *macros);

/* The macro of this name in a .stpm file, or NULL. */
const struct macro *library_macro(struct library *library, const char *name);

/* Keeps a script that lies in a -I folder from serving as its own tapset. */
void library_exclude(struct library *library, const struct source *source);
