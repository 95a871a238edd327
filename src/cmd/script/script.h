/* Takes a script through its passes. Subcommands that are built on a script use this too. */
#pragma once

#include "cmd/script/options.h"

/* What spile does when no subcommand is named. Returns the exit status. */
int command_script(int argc, char **argv);

/* False after an error. */
bool script_run(const struct script_options *options);

/* examples.c: the text of the one called @name, with or without ".stp"; or NULL, after an error. */
const char *example_find(const char *name);

/* Adds a line for each example: its name, and what it shows. */
void example_list(struct text *text);
