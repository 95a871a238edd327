/*
 * Follows the files that traced processes map, and adds each one's tables to the block. Files that
 * are sure to appear in a stack are opened at the start, and the rest when they first appear.
 */
#pragma once

#include "stack/block/block.h"
#include "stack/vm/vms.h"
#include "symbols/tracker.h"

struct stack_files {
	struct stack_block *block;
	const struct stack_needs *needs;
	struct loop *loop;
	struct resolver *resolver;
	struct mapped_files mapped;
	struct tracker *tracker;
	struct vms *vms; /* or NULL, unless it has started and user stacks are taken */
	struct process_events *events; /* or NULL, until it starts */
	bool omits_vms;		       /* handlers do; set it before it starts */
	bool follows_all;	       /* it listens to every process, or has tried to */
};

void stack_files_init(struct stack_files *files, struct stack_block *block,
		      const struct stack_needs *needs, struct loop *loop,
		      struct resolver *resolver);
void stack_files_free(struct stack_files *files);

/* Listens to the resolver's target and its descendants; or if it has none, to every process. */
bool stack_files_start(struct stack_files *files, const struct program *program,
		       struct error *error);

/* Brings the tracker up to date. */
void stack_files_catch_up(struct stack_files *files);

/* The same, before the tracker is asked about @pid, which may be outside the target. */
void stack_files_follow(struct stack_files *files, int pid);

/* The unwind table of a file, or NULL. It lasts as long as @files. */
const struct unwind_table *stack_files_table(const struct stack_files *files,
					     const struct mapped_file *file);

/* Describes @region to the unwinder, as the .find of a struct unwind_source does. */
enum trace_ending stack_files_describe(const struct stack_files *files,
				       const struct tracked_region *region,
				       struct unwind_region *found);
