/* From text to trees. Errors are reported through base/diag.h, and the result is then NULL. */
#pragma once

#include "base/error.h"
#include "syntax/ast.h"

/* What is refused, so that no script can exhaust spile's stack, memory or time. */
enum {
	SCRIPT_SIZE_LIMIT = 16 << 20, /* bytes in one file */
	NESTING_LIMIT = 2000,	      /* the height of a tree: later passes recurse over it */
	MACRO_DEPTH_LIMIT = 200,      /* macros within macros */
	MACRO_TOKEN_LIMIT = 2000000,  /* tokens that macros and arguments copy in one file */
	COMPONENT_LIMIT = 32,	      /* in one probe point */
	BRACE_POINT_LIMIT = 100000,   /* probe points that `{a,b}` makes in one file */
};

/* What a script's text can depend on. */
struct parse_environment {
	struct arena *arena;
	struct diagnostics *diagnostics;
	struct names arguments; /* $1, @1, $# */

	/*
	 * The value of a name in a `%( ... %)` condition, such as kernel_v, arch or CONFIG_SMP;
	 * NULL if there is no such name.
	 */
	const char *(*fact)(void *data, const char *name);
	void *fact_data;

	struct library *library; /* serves macros from .stpm files; may be NULL */
	u64 arguments_used;	 /* set by parsing: bit N - 1 for $N or @N, all of them for $# */
};

static inline const char *environment_fact(const struct parse_environment *environment,
					   const char *name)
{
	return environment->fact ? environment->fact(environment->fact_data, name) : NULL;
}

/*
 * Copies @bytes into a source, without a byte-order mark and with every line ended by a newline.
 * UTF-16, UTF-32 and binary files are refused.
 */
const struct source *source_new(const struct parse_environment *environment, const char *name,
				const char *bytes, size_t size);

/* Whether source_new() would take so many bytes, or these. They report nothing. */
bool source_check_size(const char *name, size_t size, struct error *error);
bool source_check(const char *name, const char *bytes, size_t size, struct error *error);

const struct script *parse_script(struct parse_environment *environment,
				  const struct source *source);
