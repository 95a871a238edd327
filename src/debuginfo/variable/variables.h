/* The variables that a code site can see, and where they are there. */
#pragma once

#include "debuginfo/type/type.h"
#include "debuginfo/variable/location.h"

struct code_variable {
	struct object *object;
	const char *name;
	const struct type *type;
	Dwarf_Die die;	 /* has no .addr if only a symbol describes it */
	u64 import_slot; /* of a global that another file defines; see linking.h */
	bool is_parameter;
	bool is_result; /* in Go, where it can be located at a return */
};

struct variables VEC_OF(struct code_variable);

/* Adds the parameters, and then the locals that are in scope; @variables grows on the C heap. */
void variables_list(const struct code_site *site, struct variables *variables);

/* Finds a parameter or a local. */
bool variable_find(const struct code_site *site, const char *name, struct code_variable *variable);

/*
 * Finds a global. With @file, it is the one of the unit of that name; otherwise that of @site's
 * unit, if @site is not NULL, or the external one, or the only one.
 */
bool variable_find_global(struct object *object, const struct code_site *site, const char *name,
			  const char *file, struct code_variable *variable, struct error *error);

/* Where @variable is at @site, which may be NULL for a global. It need not exist there. */
struct location variable_locate(const struct code_site *site, const struct code_variable *variable);
bool variable_exists(const struct code_site *site, const struct code_variable *variable);

/* Whether it has one place for the whole run, as a static local has. */
bool variable_is_static(const struct code_variable *variable);

/* Says why a variable does not exist at @site, and names a line near it where it does. */
void variable_explain_absence(const struct code_site *site, const struct code_variable *variable,
			      struct error *error);

/* At an entry: whether the DWARF puts a parameter where the prologue has yet to store it. */
bool variables_await_prologue(const struct code_site *site);

/* How many of the parameters are unavailable. */
size_t variables_count_missing(const struct code_site *site);
