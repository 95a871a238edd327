/*
 * What to trace and for how long. Every subcommand that has a target takes it in this way:
 *
 *	-x PID, --pid PID	a running process; also -p PID, if the subcommand lists "p:"
 *	-c 'COMMAND'		a command to start; also -- COMMAND..., if it has no other operands
 *	-T TIME, --duration TIME
 */
#pragma once

#include "cmd/args/args.h"

/* For a subcommand's struct args_syntax. */
#define TARGET_LETTERS "x:c:T:"
#define TARGET_WORDS                                                                               \
	{ "pid", required_argument, NULL, 'x' },                                                   \
	{                                                                                          \
		"duration", required_argument, NULL, 'T'                                           \
	}

struct target_args {
	int pid;	     /* or 0 */
	const char *command; /* in the shell's syntax; or NULL */
	u64 duration_ns;     /* or 0 */
};

/* Takes @arg if it is one of these options, and otherwise ignores it. */
void target_take(struct target_args *target, struct arg *arg);

/*
 * Call it after args_parse(). @operands, which end with NULL, become the command if there are any.
 * Returns false after reporting that there are two targets.
 */
bool target_finish(struct target_args *target, struct arena *arena, char *const *operands);

/* The command as arguments for execvp(): its own words, or a shell's if it needs one. */
char **target_words(const struct target_args *target, struct arena *arena);
