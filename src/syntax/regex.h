/* Compiles POSIX extended regular expressions into the programs that runtime/regex.c runs. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/*
 * Adds the program's bytes to @program. They hold no addresses, and are copied to the heap as they
 * are. *@groups counts the groups, the whole match included.
 */
bool regex_compile(const char *pattern, struct text *program, unsigned *groups,
		   struct error *error);
