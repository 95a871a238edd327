/* The kernel's exception tables: where it goes on when an access to user memory faults. */
#pragma once

#include "why/code/memory.h"

struct fixup {
	u64 address;	   /* at which it goes on */
	u8 error_register; /* which gets .error; or NO_REGISTER */
	s16 error;
	u8 lost_register; /* which is overwritten too; or NO_REGISTER */
};

/* Reads the table that covers @function, and gives whether there is one to read. */
bool fixups_load(struct kernel_memory *memory, const struct code_symbol *function);

/* The fixup of the instruction at @address, in a table that was loaded; or NULL. */
const struct fixup *fixups_find(const struct kernel_memory *memory, u64 address);
