/* The machine code of the function around an address, with debug info or without. */
#pragma once

#include "debuginfo/elf/flow.h"

struct function_code {
	struct ranges ranges;	 /* none, if its extent is not known */
	const struct flow *flow; /* or NULL; see flow_decode() */
};

/* By the function's DWARF, or else by its symbol, or else by its unwind entry. */
struct function_code function_code_read(struct object *object, u64 address, struct arena *arena);

/* The same, where reading DWARF would take too long. It may leave out a cold part. */
struct function_code function_code_read_quickly(struct object *object, u64 address,
						struct arena *arena);
