/*
 * Where to probe a call's return in its caller. This catches the return of a function that leaves
 * by a tail call, wherever that leads, without changing the stack.
 */
#pragma once

#include "base/vec.h"
#include "debuginfo/elf/object.h"

struct caller_sites {
	/* The return address, or soon after it. It is 0 if the call cannot return. */
	u64 returned;

	/*
	 * The call, and the branches that lead to the same place. Once control is at one of these,
	 * any earlier call from this frame is over: if it was not seen to return, then an exception
	 * or longjmp() has ended it.
	 */
	VEC(u64) before;
};

/* Finds the sites for the return address @address. The caller frees .before. */
bool caller_sites_find(struct object *object, u64 address, struct caller_sites *sites,
		       struct error *error);
