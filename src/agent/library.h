/* spile's copy of the agent's code, as the build has linked it. */
#pragma once

#include "base/text.h"

/* Adds the code and its constants to an empty @text. It runs at the start of any page. */
void agent_library_copy(struct text *text);

/* The offset in that copy of the symbol that @prefix and @name spell together, or 0. */
u64 agent_library_find(const char *prefix, const char *name);
