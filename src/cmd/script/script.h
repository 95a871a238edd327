/* Takes a script through its passes. Subcommands that are built on a script use this too. */
#pragma once

#include "cmd/script/options.h"

/* What spile does when no subcommand is named. Returns the exit status. */
int command_script(int argc, char **argv);

/* False after an error. */
bool script_run(const struct script_options *options);
