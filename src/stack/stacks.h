/*
 * Stacks and symbol names, for one run of a script. This sets up the memory that handlers unwind
 * with, follows the files that traced processes map, and receives the traces that handlers send.
 *
 * A script that takes no stack has no struct stacks, so every function here accepts NULL.
 */
#pragma once

#include "runtime/native.h"
#include "sema/program.h"

/* What is needed from the code that runs the script. All of it must outlive the struct stacks. */
struct stacks_options {
	const struct program *program;
	const struct image *image; /* the heap's final layout */
	struct runtime *runtime;   /* its .stacks, and the settings for stacks, are filled in */
	int *maps;		   /* by MAP_*, filled in too; NULL if no handler is BPF */
	struct traces **traces;	   /* set to what turns the tokens in the output into stacks */
	struct resolver *resolver;
	struct loop *loop;
	u64 frame_limit; /* MAXBACKTRACE */
	u64 ring_size;	 /* a power of two that the user has asked for, or 0 */

	struct session *session;
	void (*await_handlers)(struct session *); /* returns once all that were running end */
	void (*drain_output)(struct session *);	  /* takes every record that they have printed */
	void (*merge_deltas)(struct session *);
};

struct stacks;

/*
 * Call it once the heap exists, and before any BPF program is linked. *@created must be destroyed
 * even after a failure.
 */
bool stacks_create(const struct stacks_options *options, struct stacks **created,
		   struct error *error);
void stacks_destroy(struct stacks *stacks);

/* Starts receiving traces in the event loop. */
void stacks_watch(struct stacks *stacks);

/*
 * Normalizes the tokens that an event handler has put in an entry of @table, so that the
 * interpreter can use them. See traces_normalize().
 */
void stacks_normalize_entry(struct stacks *stacks, const struct storage *global,
			    const struct table *table, ref entry);

/* The same for every locked global, once event handlers have stopped. */
void stacks_normalize_globals(struct stacks *stacks);

/* Reports how many stacks were cut or lost, and why. Flush the output first. */
void stacks_report_losses(const struct stacks *stacks);
