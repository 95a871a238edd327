/*
 * Embedded C that only reads. It is translated to the script's own tree, so it needs no compiler,
 * and each of its reads is checked as a script's is. The kernel's types come from BTF, and its
 * macros and inline functions from prelude.txt. docs/embedded-c.md describes the subset.
 */
#pragma once

#include "debuginfo/type/type.h"
#include "syntax/parse.h"

struct embedded_host {
	struct parse_environment *environment;
	u32 string_size; /* MAXSTRINGLEN */

	/* The kernel's "struct x", "union x", "enum x" or typedef; or NULL. */
	const struct type *(*find_type)(void *data, const char *name);
	bool (*find_enumerator)(void *data, const char *name, s64 *value);
	void *data;
};

/*
 * Replaces each NODE_EMBEDDED of @script, and adds the functions that the C defines. What cannot be
 * translated becomes an operator that is refused if a probe reaches it. Returns how many bytes of
 * a handler's frame the C needs for its own arrays and structs.
 */
u32 embedded_translate(const struct embedded_host *host, struct script *script);

/* The value of a constant expression, as for @const. */
bool embedded_constant(const struct embedded_host *host, const char *text, s64 *value,
		       struct error *error);

/* Whether a local of this name stands for one of C, or for a temporary. */
bool embedded_made_local(const char *name);
