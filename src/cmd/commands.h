/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

/* Runs a script: what spile does when no subcommand is named. */
int command_script(int argc, char **argv);
