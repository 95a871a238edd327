/*
 * The names of functions as people read them, such as "ns::Box<int>::get(char) const", and the
 * patterns that match them. This knows the syntax of C++, Rust and Go, and nothing of objects.
 *
 * A pattern may leave out leading scopes, unless it begins with "::". It may also leave out any
 * optional part: template arguments, parameters, ABI tags, a clone's suffix, an anonymous or inline
 * namespace. Rust's "<Type as Trait>::f" is also "Type::f" and "Trait::f".
 */
#pragma once

#include "base/text.h"

enum name_matching {
	/* There are no wildcards, as in "f(char*)", and a parameter list is complete. */
	NAME_LITERAL = 1,
	/* A star may end inside an optional part. Otherwise it can only skip the whole part. */
	NAME_STAR_ENTERS = 2,
	/* The pattern's last component may match several components of the name. */
	NAME_STAR_JOINS = 4,
};

bool function_name_matches(const char *pattern, const char *name, unsigned how);

/* Whether characters that look like wildcards may be part of a name, as in "f(char*)". */
bool function_name_may_be_literal(const char *pattern);

/* Adds the last component with no optional parts: "get". A glob keeps its bracket expressions. */
void function_name_add_base(struct text *base, const char *name, bool is_glob);

bool function_name_is_mangled(const char *name);

/* The length of a symbol's name without the compiler's suffixes, such as ".isra.0". */
size_t symbol_stem_length(const char *name);

/* Whether a symbol names a piece of a function that no call enters: ".cold" or ".part". */
bool symbol_is_fragment(const char *name);

/* Whether it names the padding or the CFI hash that the kernel has before each function. */
bool symbol_is_prefix(const char *name);
