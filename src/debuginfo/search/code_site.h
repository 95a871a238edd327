/*
 * Finds the code sites that a function, a line, a label or an address stands for. Scripts and
 * `spile probe` both work from them.
 */
#pragma once

#include "debuginfo/code/site.h"

struct line_range {
	int first, last;
};

/* Names and files may be globs. A C++ name may be qualified or mangled. */
struct code_query {
	const char *function;
	const char *file; /* or NULL; it matches the whole path, or all after a slash */
	VEC(struct line_range) lines;
	bool is_relative; /* lines count from the function's declaration */

	bool is_statement; /* the lines themselves, not the functions that hold them */
	bool is_nearest;   /* for a line that has no code, the nearest that has */
	bool only_calls, only_inlines, only_exported;
	const char *label;
	const char *callee;
	unsigned callee_depth;

	bool is_return;
	bool only_own_exits; /* see exits.h */
	bool only_names; /* it is for a listing, so a site may stand for others and have no body */

	struct diagnostics *diagnostics; /* for warnings; NULL for those of the process */
};

/* Reads NAME[@FILE[:LINES|+LINES]], where LINES is `*` or like `3,7-9`, into a zeroed @query. */
bool code_query_parse(struct arena *arena, const char *text, struct code_query *query,
		      struct error *error);

/*
 * Adds the sites that @query means; @sites grows on the C heap. Each call of a function, or run
 * through a line, passes one of them. Without DWARF, functions are found by their symbols. Finding
 * none is a failure, and the error offers near names or lines.
 */
bool code_sites_find(struct object *object, const struct code_query *query,
		     struct code_sites *sites, struct error *error);

/* The same for the function or statement at @address, where the query's names do not count. */
bool code_sites_find_address(struct object *object, const struct code_query *query, u64 address,
			     struct code_sites *sites, struct error *error);

/*
 * The site at exactly @address, with the function and line that it is in. It fails unless an
 * instruction is known to begin there. With @is_function it is the entry of the function there.
 */
struct code_site *code_site_at(struct object *object, u64 address, bool is_function,
			       struct error *error);

/* Where the calls of a body begin, with its parameters in place. */
struct code_site *code_site_entering(struct body *body);

/* The same for a copy that is inlined in it, by the copy's own DIE. */
struct code_site *code_site_entering_copy(struct body *body, const struct code_scope *copy);

/* code_site_of_body(), moved if a probe cannot go on that instruction. */
struct code_site *code_site_first(struct body *body);
