/*
 * A body: the code that one function was compiled to, with everything that was inlined into it.
 * Bodies are read once, and last as long as their object.
 */
#pragma once

#include "debuginfo/dwarf/unit.h"
#include "debuginfo/elf/flow.h"
#include "debuginfo/name/function_name.h"

/* The function itself, an inlined copy of another, or a block of either. */
struct code_scope {
	Dwarf_Die die;
	const struct code_scope *parent;
	const struct code_scope *function; /* the nearest that is no block, which may be this one */
	struct ranges ranges;
	u32 number; /* in the body */

	/* The rest is not for blocks. The file is NULL if it is not recorded. */
	const char *name, *file;
	int line, column; /* of the declaration */
	u64 entry;	  /* 0 for a copy that was optimised away */
	u32 entry_view;

	/*
	 * GCC's partial inlining splits a function into a head and a tail (".part"). Reaching the
	 * tail is not a new call: the call began in the head.
	 */
	bool is_tail;
};

struct body {
	struct object *object;
	struct arena *arena;
	struct dwarf_unit *unit;
	const struct code_scope *function;
	VEC(const struct code_scope *) scopes; /* each after its parent */
	bool is_optimised;
	bool is_clone; /* the compiler may have changed how it is called */

	bool has_flow, has_rows;
	const struct flow *flow;
	VEC(const struct row *) rows;
	const struct code_scope **owners; /* of each row, once statement_owner() has found it */
};

/* The body of a function's DIE; NULL if the linker discarded it. */
struct body *body_of(struct object *object, Dwarf_Die *die);

/* The same, but read afresh into @arena, for one who goes through all of them once. */
struct body *body_read(struct object *object, Dwarf_Die *die, struct arena *arena);

/* The body that holds @address, or NULL. */
struct body *body_at(struct object *object, u64 address);

/* Its instructions, or NULL; see flow_decode(). */
const struct flow *body_flow(struct body *body);

/* Fills in .rows with the body's part of the line table. */
void body_find_rows(struct body *body);

/* Whether its statement rows are GCC's markers: one at the start of each source statement. */
bool body_marks_statements(const struct body *body);

/* The innermost scope that holds @address. With @function, it is that or one of its own blocks. */
const struct code_scope *body_scope_at(const struct body *body, u64 address,
				       const struct code_scope *function);

/* The row that describes the instruction at @address, or NULL. */
const struct row *body_row_at(struct body *body, u64 address);

/* Whether two scopes are copies of one function of the source. */
bool scope_same_function(const struct code_scope *a, const struct code_scope *b);

/* A hash that such copies share. */
u64 scope_identity(const struct code_scope *function);
