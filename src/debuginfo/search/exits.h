/*
 * Where a function's returns can be seen.
 *
 * The kernel's return probes swap the return address for a trampoline. In a program, that breaks
 * exceptions, coroutines and Go's moving stacks, so they are never used there. A function whose
 * every way out is a return instruction is probed on those. Any other, such as one with a tail
 * call, has one site that is MOMENT_RETURNED, and is seen to return in its callers (see caller.h).
 */
#pragma once

#include "debuginfo/code/site.h"

/*
 * Adds the return sites of the function that @entry enters; or fails, saying why it has none.
 * @only_own is for users that cannot probe callers: it gives the function's own returns and tail
 * calls.
 */
bool exits_find(const struct code_site *entry, bool only_own, struct code_sites *sites,
		struct error *error);
