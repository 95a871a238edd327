/* Compiles POSIX extended regular expressions into the programs that runtime/regex.c runs. */
#pragma once

#include "abi/regex.h"
#include "base/error.h"
#include "base/text.h"

/*
 * Adds the program's bytes to @program. They hold no addresses, and are copied to the heap as they
 * are. A match needs *@work_size bytes of work space, which need not be cleared. @string_size is
 * MAXSTRINGLEN: a pattern is refused if it could take too long over a string of that size.
 */
bool regex_compile(const char *pattern, size_t string_size, struct text *program, size_t *work_size,
		   struct error *error);
