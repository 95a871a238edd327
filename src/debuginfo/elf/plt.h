/* The stubs of a procedure linkage table, which have no symbols of their own. */
#pragma once

#include "base/vec.h"
#include "debuginfo/elf/object.h"

struct plt_stub {
	u64 start, size;
	const char *target; /* the name of the function that it leads to */
};

struct plt_stubs VEC_OF(struct plt_stub);

/* Adds the stubs of @object to @stubs, which grows in @arena. */
void plt_read_stubs(struct object *object, struct arena *arena, struct plt_stubs *stubs);
