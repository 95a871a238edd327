/* The subcommands that take stacks. Each has its own name as argv[0], and returns the exit status.
 */
#pragma once

int command_profile(int argc, char **argv);
int command_stacks(int argc, char **argv);
