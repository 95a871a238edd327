/* The names of functions in full, as stacks show them. Results last as long as the object. */
#pragma once

#include "debuginfo/code/site.h"

/* A symbol's name, demangled, and without what the compiler added, such as ".isra.0". */
const char *full_name_of_symbol(struct object *object, const char *name);

/* The mangled name in a function's DIE, or NULL. GCC gives none to what is local to a unit. */
const char *full_name_linkage(Dwarf_Die die);

const char *full_name_of_function(struct body *body, const struct code_scope *function);

/* That of the function that a site is in, or of the alias that it was found by. */
const char *full_name_of_site(const struct code_site *site);
