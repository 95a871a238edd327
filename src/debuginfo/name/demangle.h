/* Symbol names for display: demangled, and safe to print on a terminal. */
#pragma once

#include "base/text.h"

enum {
	SYMBOL_NAME_LIMIT = 4096
};

/* Adds a name with its control characters escaped; the second demangles C++ and Rust first. */
void symbol_add_escaped(struct text *text, const char *name);
void symbol_add_demangled(struct text *text, const char *name);

/* How many parameters a mangled C++ name has; -1 if @name is NULL or is not one. */
int symbol_count_parameters(const char *name);
