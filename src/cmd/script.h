/* Takes a script through its passes. Subcommands that are built on a script use this too. */
#pragma once

#include "cmd/options.h"

/* False after an error. */
bool script_run(const struct options *options);
