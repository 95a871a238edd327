/* Finds Go's function table in a file, and the addresses that its offsets count from. */
#pragma once

#include "debuginfo/elf/object.h"

/* The number that a table begins with, named after the first release that wrote it. */
#define GO_FORMAT_1_16 0xfffffffaU
#define GO_FORMAT_1_18 0xfffffff0U
#define GO_FORMAT_1_20 0xfffffff1U

struct go_module {
	struct object *object;
	u32 format;
	u8 quantum; /* the size of the shortest instruction */
	u64 function_count;

	/* The table runs to the end of its section. The offsets of its parts are within it. */
	u64 address, size;
	const u8 *bytes;
	u64 names, units, files, values, functions;

	u64 text, function_data; /* since 1.18; the second is 0 if it was not found */

	bool has_relocations;
	struct map relocations;
};

/* Fills in a zeroed @module. Its .relocations are to be freed whether or not there is a table. */
bool go_module_find(struct object *object, struct go_module *module);

/* The pointer that is at @address once the file is loaded at its own addresses; or 0. */
u64 go_module_pointer(struct go_module *module, u64 address);
