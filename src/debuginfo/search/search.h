/* One query in progress, shared by the files that answer it. */
#pragma once

#include "debuginfo/search/code_site.h"

struct bodies VEC_OF(struct body *);

/* The query's name, made ready for comparing. */
struct code_names {
	bool is_glob;
	unsigned how;	  /* enum name_matching */
	const char *base; /* what the name in a DIE must be, less its template arguments */
	bool base_is_glob;
	const char *needle; /* what a mangled name must hold */
	struct arena arena;
	struct map origins, answers;
};

struct named_symbol {
	const struct object_symbol *symbol;
	const char *name; /* for its site */
};

struct code_search {
	struct object *object;
	const struct code_query *query;
	bool has_dwarf, has_go;
	struct code_names names;
	VEC(struct named_symbol) symbols; /* those that match */
	struct bodies bodies;		  /* those that may hold a match */
	struct code_sites found;
	struct map entries; /* the addresses of the functions that have been dealt with */

	/* For explaining why nothing was found. */
	size_t functions_named;	  /* copies that have the name */
	size_t functions_matched; /* and the file */
	const struct code_scope *example;
};

/* In names.c. With @is_literal, the query's name has no wildcards. */
void code_names_begin(struct code_search *search, bool is_literal);

/* Whether a function, or an inlined copy of one, has the name that the query asks for. */
bool code_search_names(struct code_search *search, const struct code_scope *function);

/* Makes every copy of @function match that name. */
void code_names_admit(struct code_search *search, const struct code_scope *function);

/* The name to give the site if @symbol matches, or NULL. */
const char *code_names_symbol(const struct code_search *search, const struct object_symbol *symbol);

/* Whether the query wants a line from @first to @last, in a function that begins at @declared. */
bool code_query_overlaps(const struct code_query *query, int declared, int first, int last);

/* In lines.c: adds the sites of a statement query that has lines. */
bool code_search_lines(struct code_search *search, struct error *error);

/* In listing.c: a quicker way to answer some queries that want only names. */
bool code_search_can_list(const struct code_search *search);
void code_search_list(struct code_search *search, struct code_sites *sites);

/* In symbols.c: fills in .symbols, and later adds the functions that only they have found. */
void code_search_match_symbols(struct code_search *search);
void code_search_symbols(struct code_search *search);

/* How many inlined copies of the function Go's own table knows of. They cannot be probed. */
size_t code_search_count_go_inlines(const struct code_search *search);

/* In folds.c: the address of the function that @symbol was folded into, or else its own. */
u64 code_folds_follow(struct object *object, const struct object_symbol *symbol);

/* For a function with no symbol and no code, adds the one that it seems to be folded into. */
void code_folds_find_lost(struct code_search *search);

/* Warns if what was found stands for other functions too. */
void code_folds_warn(const struct code_search *search);

/* In variants.c: drops a constructor or destructor that calls another that was found. */
void code_variants_drop_outer(struct code_search *search);

/* In callees.c: replaces what was found by its labels, or by the calls that it makes. */
bool code_search_labels(struct code_search *search, struct error *error);
bool code_search_callees(struct code_search *search, struct error *error);

/* Adds the entries of the copies in @body of the function that @model is an inlined copy of. */
void code_search_inlines(struct body *body, const struct code_scope *model,
			 struct code_sites *sites);
