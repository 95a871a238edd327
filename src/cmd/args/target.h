/* What to trace and for how long. Every subcommand that has a target takes it in this way. */
#pragma once

#include "cmd/args/args.h"

struct target_args {
	int pid;	     /* or 0 */
	const char *command; /* in the shell's syntax; or NULL */
	u64 duration_ns;     /* or 0 */
};

/* Rows for a subcommand's table. @pid_names are "-x --pid", with "-p" too if that is free. */
// clang-format off
#define TARGET_ROWS(target, pid_names)                                                             \
	{ pid_names, ARG_PID(&(target)->pid) },                                                    \
	{ "-c", ARG_TEXT(&(target)->command) },                                                    \
	{ "-T --duration", ARG_DURATION(&(target)->duration_ns), .least = 1 }
// clang-format on

/*
 * Call it after args_parse(). @operands, which end with NULL, become the command if there are any.
 * Returns false after reporting that there are two targets.
 */
bool target_finish(struct target_args *target, struct arena *arena, char *const *operands);

/* The command as arguments for execvp(): its own words, or a shell's if it needs one. */
char **target_words(const struct target_args *target, struct arena *arena);
