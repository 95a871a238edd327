/*
 * Creates and fills the shared block of abi/stacks.h, from which handlers read the kernel's layout,
 * unwind tables and symbols. Nothing is ever removed from it, so handlers need no lock.
 */
#pragma once

#include "abi/routines.h"
#include "debuginfo/type/type.h"
#include "sema/program.h"
#include "symbols/kernel.h"
#include "symbols/mapped.h"

struct stack_block {
	int map; /* or -1, if only the interpreter uses the block */
	struct stack_memory *memory;
	u64 room; /* in bytes; a power of two */
	bool is_full;
};

/* It gets a work area for each of @frame_count handler frames, and at least @spare bytes more. */
bool stack_block_create(struct stack_block *block, u64 frame_count, u64 frame_limit, u64 spare,
			bool for_kernel, struct error *error);
void stack_block_destroy(struct stack_block *block);

/* Each copies into the block and returns the copy's offset, or 0 when there is no room. */
u32 stack_block_add(struct stack_block *block, const void *bytes, size_t size);
u32 stack_block_add_string(struct stack_block *block, const char *string);

/*
 * Sets the offsets of abi/kernel_layout.h in @settings, whose .machine must be set. It fails, and
 * names the member, if the kernel's @types lack one that a script with these @needs would read.
 */
bool stack_block_describe_kernel(struct stack_block *block, struct type_source *types,
				 const struct stack_needs *needs, struct settings *settings,
				 struct error *error);

/* Adds the kernel's symbols, the first time, and replaces those of its modules. */
void stack_block_add_kernel(struct stack_block *block, struct kernel_names *names,
			    const struct stack_needs *needs);

/* @table may be NULL. If any part does not fit, the file stays unknown to handlers. */
void stack_block_add_file(struct stack_block *block, const struct mapped_file *file, int fd,
			  const struct unwind_table *table, const struct stack_needs *needs);

/* For the two above. Each gives the SYMBOL_ROWS() of its struct line_rows, or 0 if they do not fit.
 */
u64 stack_block_add_lines(struct stack_block *block, struct object *object);
u64 stack_block_add_kernel_lines(struct stack_block *block, struct kernel_names *names,
				 bool of_modules);
