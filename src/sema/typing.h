/*
 * The C types of a script's numbers, which let it go on with -> and [] from a local, a parameter or
 * a function's result.
 *
 * A typing is a node in a graph of where a number may have come from. Its leaves are the values
 * that were read from the traced program. The graph is followed only from the numbers that are used
 * as pointers, and it is an error if one of those can be of two types. Some edges appear only after
 * the use, at the end of a loop or at a later call, and the error is reported then.
 */
#pragma once

#include "sema/compiler.h"

struct lowering;
struct typing;
struct value;

/* The typings of one local in one instance of its scope. */
struct typed_local {
	struct ir_block *first_block;
	struct typing *initial;
	struct typing *sole; /* a leaf that stands for all it has been given so far; or NULL */
	struct map by_block;
	bool is_assigned_once; /* so that .initial stands for it everywhere */
	bool may_point;
};

/* Of the number that place_load() gives. */
struct typing *typing_of_place(struct lowering *lowering, const struct place *place);

/* A number that is any of those that are added, now or later. */
struct typing *typing_new(struct lowering *lowering);
void typing_add(struct lowering *lowering, struct typing *typing, struct value value);

/* Each acts at the place where code is being written. */
void typing_declare(struct lowering *lowering, struct typed_local *local,
		    const struct variable *variable, struct value initial);
void typing_assign(struct lowering *lowering, struct typed_local *local, struct value value);
struct typing *typing_read(struct lowering *lowering, struct typed_local *local);

/* To be called after the outermost loop, whose jumps back have then been written. */
void typing_close_loops(struct lowering *lowering);

/* Sets the type and space of @place to those of @value, which @use gave. False if it has none. */
bool typing_resolve(struct lowering *lowering, struct value value, const struct node *use,
		    struct place *place);

/* Extends @hash with what @value points to, if that is known. */
u64 typing_hash(struct lowering *lowering, u64 hash, struct value value);
