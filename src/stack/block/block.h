/*
 * The block of abi/stacks.h, from spile's side: making it, and telling handlers of the kernel's
 * structures, of files and of symbols. What is put in it stays, so handlers need no lock.
 */
#pragma once

#include "abi/routines.h"
#include "abi/stacks.h"
#include "provider/provider.h"
#include "symbols/kernel.h"
#include "symbols/mapped.h"

struct stack_block {
	int map; /* or -1, where only the interpreter uses it */
	struct stack_memory *memory;
	u64 room, used; /* in bytes; the room is a power of two */
	bool is_full;
};

/* Makes one with the work of @frame_count frames, and at least @spare bytes more. */
bool stack_block_create(struct stack_block *block, u64 frame_count, u64 frame_limit, u64 spare,
			bool for_kernel, struct error *error);
void stack_block_destroy(struct stack_block *block);

/* Each gives the offset of a copy, or 0 when there is no room. */
u32 stack_block_add(struct stack_block *block, const void *bytes, size_t size);
u32 stack_block_add_string(struct stack_block *block, const char *string);

/* stack_layout.c. It fails only for a kernel with no BTF, or one without what @for_user needs. */
bool stack_block_describe_kernel(struct stack_block *block, struct settings *settings,
				 struct resolver *resolver, bool for_user, struct error *error);

/*
 * stack_tables.c. This adds the symbols of the kernel, if they are not there, and of its modules.
 */
void stack_block_add_kernel(struct stack_block *block, struct kernel_names *names, bool with_orc);

/* @table may be NULL. Without room for it all, the file stays unknown to handlers. */
void stack_block_add_file(struct stack_block *block, const struct mapped_file *file, int fd,
			  const struct unwind_table *table, bool with_symbols);
