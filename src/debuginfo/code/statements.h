/*
 * Where in a body the lines of the source begin. An optimiser copies, splits and interleaves lines,
 * so the aim is a set of addresses such that each execution of a line passes exactly one.
 *
 * A "marker" is a row of the line table by which GCC marks the start of a statement. A "copy" is an
 * instance of a function, inlined or out of line.
 */
#pragma once

#include "debuginfo/code/body.h"

struct statement {
	const struct row *row;
	const struct code_scope *function; /* the copy whose line it is */
};

struct statements VEC_OF(struct statement);

/* The function, or inlined copy, that row number @index of the body is a line of. */
const struct code_scope *statement_owner(struct body *body, size_t index);

/* Keeps only the rows at which lines begin. @statements must have every row of each line. */
void statements_choose(struct body *body, struct statements *statements);

/* Adds where each line of @function begins. Here and below, @statements grows on the C heap. */
void statements_of(struct body *body, const struct code_scope *function,
		   struct statements *statements);

/*
 * Adds the entry markers of every copy in @body of @model's function. A copy whose code was
 * duplicated has several entries, although DW_AT_entry_pc can name only one.
 */
void statements_entering(struct body *body, const struct code_scope *model,
			 struct statements *statements);

/* The view at which a statement's variables are to be looked up. */
u32 statement_view(const struct body *body, const struct row *row);

/*
 * Whether @branch, which leads back to the start of the inlined @copy, is a loop of the copy's own,
 * and not one of the caller's that calls it again. So is its way out, to where a path of it that
 * has no instructions begins.
 */
bool statements_loop_within(struct body *body, const struct code_scope *copy,
			    const struct instruction *branch);
