/* Advice for scripts that name a function of an older kernel. */
#pragma once

#include "provider/provider.h"

/* If the kernel has something else in place of the function @name, adds that to @error. */
void advise_renamed_function(struct resolver *resolver, const char *name, struct error *error);
