/*
 * Keeps up with the files that traced processes map, and hands each to the block once it is opened.
 * Files that are sure to be met are opened at the start, and the rest when they first are.
 */
#pragma once

#include "sema/program.h"
#include "stack/block/block.h"
#include "symbols/tracker.h"

struct stack_files {
	struct stack_block *block;
	const struct stack_needs *needs;
	struct loop *loop;
	struct diagnostics *diagnostics;
	struct mapped_files mapped;
	struct tracker *tracker;
	struct process_events *events; /* or NULL, until it starts */
	bool has_widened;	       /* has tried to listen to every process */
};

void stack_files_init(struct stack_files *files, struct stack_block *block,
		      const struct stack_needs *needs, struct loop *loop,
		      struct diagnostics *diagnostics);
void stack_files_free(struct stack_files *files);

/* Listens to the resolver's target and its descendants; or if it has none, to every process. */
bool stack_files_start(struct stack_files *files, const struct program *program,
		       struct resolver *resolver, struct error *error);

/* Brings the tracker up to date. The second is for when it is to be asked about @pid. */
void stack_files_catch_up(struct stack_files *files);
void stack_files_follow(struct stack_files *files, int pid);

/* The unwind table of a file, or NULL. It lasts as long as @files. */
const struct unwind_table *stack_files_table(const struct stack_files *files,
					     const struct mapped_file *file);
