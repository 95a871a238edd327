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
	/* A star may match a part of an optional part. Otherwise it passes over those whole. */
	NAME_STAR_ENTERS = 2,
	/* What follows the pattern's last "::" may match more than what follows the name's. */
	NAME_STAR_JOINS = 4,
};

bool function_name_matches(const char *pattern, const char *name, unsigned how);

/* Whether it has characters that might be meant as they stand, and so is worth trying that way. */
bool function_name_may_be_literal(const char *pattern);

/* Adds the last component with no optional parts: "get". A glob keeps its bracket expressions. */
void function_name_add_base(struct text *base, const char *name, bool is_glob);

bool function_name_is_mangled(const char *name);

/* How much of a symbol's name comes before what the compiler added, such as ".isra.0". */
size_t symbol_stem_length(const char *name);

/* Whether a symbol names a piece of a function that no call enters: ".cold" or ".part". */
bool symbol_is_fragment(const char *name);

/* Whether it names the padding or the CFI hash that the kernel has before each function. */
bool symbol_is_prefix(const char *name);
