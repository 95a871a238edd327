/*
 * Where a function's returns can be seen.
 *
 * The kernel's return probes swap the return address for a trampoline. In a program, that breaks
 * C++ exceptions and Go's moving stacks, and stops working 64 calls deep. So a program's function
 * is probed on its return instructions, and only one that also leaves by a tail call gets a
 * trampoline. Where none is safe, the tail call is followed to the returns of its target.
 */
#pragma once

#include "debuginfo/code_site.h"

/* Adds the return sites of the function that @entry enters; or fails, saying why it has none. */
bool exits_find(const struct code_site *entry, enum trampolines trampolines,
		struct code_sites *sites, struct error *error);

/* Whether the object's code throws exceptions, or is Go. */
bool exits_must_avoid_trampolines(struct object *object);
