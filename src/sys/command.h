/* The shell's simple commands: assignments, a program with its arguments, and redirections. */
#pragma once

#include "base/vec.h"

struct redirection {
	int fd;
	const char *path; /* or NULL, to make .fd a copy of .source, or to close it if that is -1 */
	int flags, source;
};

struct command {
	VEC(char *) assignments;
	VEC(char *) words; /* followed by a NULL that is not counted, unless there are none */
	VEC(struct redirection) redirections;
};

/* Expands quotes, variables and globs. Fails if @text holds anything that needs a real shell. */
bool command_parse(struct arena *arena, const char *text, struct command *command);

/* Applies one to this process. On failure, errno says why. */
bool redirection_apply(const struct redirection *redirection);
