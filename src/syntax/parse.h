/* From text to trees. Errors are reported through base/diag.h, and the result is then NULL. */
#pragma once

#include "syntax/ast.h"

/* What a script's text can depend on. */
struct parse_environment {
	struct arena *arena;
	struct names arguments; /* $1, @1, $# */

	/*
	 * The value of a name in a `%( ... %)` condition, such as kernel_v, arch or CONFIG_SMP;
	 * NULL if there is no such name.
	 */
	const char *(*fact)(const char *name);

	struct library *library; /* serves macros from .stpm files; may be NULL */
	u64 arguments_used;	 /* set by parsing: bit N - 1 for $N or @N, all of them for $# */
};

/* Copies @bytes into a source, without a byte-order mark. Other encodings than UTF-8 are refused.
 */
const struct source *source_new(struct arena *arena, const char *name, const char *bytes,
				size_t size);

const struct script *parse_script(struct parse_environment *environment,
				  const struct source *source);

/* A list of statements, as a NODE_BLOCK. */
const struct node *parse_statements(struct parse_environment *environment,
				    const struct source *source);
