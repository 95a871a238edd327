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
	struct resolver *resolver;
	struct diagnostics *diagnostics;
	struct loop *loop;
	u64 frame_limit; /* MAXBACKTRACE */

	void *data;
	void (*await_handlers)(void *data); /* returns once all that were running have ended */
	void (*drain_output)(void *data);   /* takes every record that handlers have printed */
	void (*merge_deltas)(void *data);
};

struct stacks;
struct traces;

/*
 * Call it once the heap exists, and before any BPF program is linked. It returns false after
 * reporting an error; *@created must be destroyed even then.
 */
bool stacks_create(const struct stacks_options *options, struct stacks **created);
void stacks_destroy(struct stacks *stacks);

/* What turns the tokens in the script's output into stacks. */
struct traces *stacks_traces(const struct stacks *stacks);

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
