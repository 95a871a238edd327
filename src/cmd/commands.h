/* The one-file subcommands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

int command_doctor(int argc, char **argv);
int command_why(int argc, char **argv);
