/* `spile path` and its subcommands. Each has its name as argv[0], and returns the exit status. */
#pragma once

int command_path(int argc, char **argv);
int command_path_record(int argc, char **argv);
int command_path_import(int argc, char **argv);

/* Any of the views: argv[0] says which. */
int command_path_view(int argc, char **argv);
