/* How --function and --within choose functions. */
#pragma once

#include "base/vec.h"

/* Whether one of @patterns matches. A name also matches its overloads, and clones such as f.cold.
 */
bool selection_has_function(const struct names *patterns, const char *name);
