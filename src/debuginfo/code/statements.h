/*
 * Where in a body the lines of the source begin. An optimiser copies, splits and interleaves lines,
 * so the aim is a set of places of which each run through a line passes exactly one.
 */
#pragma once

#include "debuginfo/code/body.h"

struct statement {
	const struct row *row;
	const struct code_scope *function; /* the copy whose line it is */
};

struct statements {
	struct statement *items;
	size_t count, capacity;
};

/* The function, or inlined copy, that row number @index of the body is a line of. */
const struct code_scope *statement_owner(struct body *body, size_t index);

/* Thins out rows of @body, which must be all those of their lines, to where the lines begin. */
void statements_choose(struct body *body, struct statements *statements);

/* Adds where each line of @function begins. Here and below, @statements grows on the C heap. */
void statements_of(struct body *body, const struct code_scope *function,
		   struct statements *statements);

/*
 * Adds the marked entries of all the copies in @body of the function that @model is a copy of. A
 * copy that was duplicated has several, although DW_AT_entry_pc can name only one.
 */
void statements_entering(struct body *body, const struct code_scope *model,
			 struct statements *statements);

/* The view at which a statement's variables are to be looked up. */
u32 statement_view(const struct body *body, const struct row *row);

/*
 * Whether @branch, which leads back to the start of the inlined @copy, is a loop of the copy's own,
 * and not one of the caller's that calls it again.
 */
bool statements_loop_within(struct body *body, const struct code_scope *copy,
			    const struct instruction *branch);
