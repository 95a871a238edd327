/*
 * A compiler that sees every call of a function may drop an argument or the result. The DWARF still
 * has the types of the source, while the registers contain stale values. GCC gives such a clone
 * another name. LLVM changes the function in place, and leaves no sign before version 15.
 *
 * Functions are given by any address in them, and need no DWARF.
 */
#pragma once

#include "debuginfo/code/body.h"

enum clone_kind {
	CLONE_NONE,	/* it is called as the convention says */
	CLONE_EXPORTED, /* the same, but LLVM lets its callers skip an argument that it ignores */
	CLONE_POSSIBLE, /* LLVM has optimised it, and it is local to the object */
	CLONE_CERTAIN,
};

enum clone_kind clone_kind_at(struct object *object, u64 address);

/* Whether a symbol's name is that of one of GCC's clones. */
bool clone_is_named(const char *symbol);

/* Whether the function surely leaves its result, or a part of that, in the register @number. */
bool clone_keeps_result(struct object *object, u64 address, unsigned number);

/* Whether its own code reads the value that the register had at its entry. */
bool clone_reads_register(struct object *object, u64 address, unsigned number);

/*
 * Whether callers need not fill in a struct that is passed on the stack, @start bytes above the
 * canonical frame address, since LLVM has seen that the function never looks at it.
 */
bool clone_ignores_stack(struct body *body, s64 start, u64 size);
