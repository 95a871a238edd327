/* One query in progress, shared by the files that answer it. */
#pragma once

#include "debuginfo/code_site.h"

struct bodies {
	struct body **items;
	size_t count, capacity;
};

struct code_search {
	struct object *object;
	const struct code_query *query;
	struct bodies bodies; /* those that may hold a match */
	struct code_sites found;
	struct map entries; /* the addresses of the functions that have been dealt with */

	/* For explaining why nothing was found. */
	size_t functions_named;	  /* copies that have the name */
	size_t functions_matched; /* and the file */
	const struct scope *example;
};

/* Whether a function, or an inlined copy of one, has the name that the query asks for. */
bool code_search_names(const struct code_search *search, const struct scope *function);

/* Whether the query's lines include @line of @function. */
bool code_search_wants_line(const struct code_query *query, const struct scope *function, int line);

/* In code_lines.c: adds the sites of a statement query that has lines. */
bool code_search_lines(struct code_search *search, struct error *error);

/* In code_symbols.c: adds the functions that match only by their symbols. */
void code_search_symbols(struct code_search *search);

/* In code_callees.c: replaces what was found by its labels, or by the calls that it makes. */
bool code_search_labels(struct code_search *search, struct error *error);
bool code_search_callees(struct code_search *search, struct error *error);

/* Adds the entries of the copies in @body of the function that @model is an inlined copy of. */
void code_search_inlines(struct body *body, const struct scope *model, struct code_sites *sites);
