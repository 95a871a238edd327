/*
 * The subcommands of `spile path`. Each takes its own name as argv[0], and returns the exit status.
 */
#pragma once

#include "base/vec.h"

int command_path_record(int argc, char **argv);
int command_path_import(int argc, char **argv);

/* Any of the views: argv[0] says which. */
int command_path_view(int argc, char **argv);

/* Adds the items of a list with commas. They, and @names, grow in @arena. */
void command_path_split_list(struct arena *arena, const char *list, struct names *names);
