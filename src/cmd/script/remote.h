/*
 * --remote: the script runs on other hosts, each with its own spile, over ssh.
 *
 * No shell sees the script or its arguments. Each host runs `spile --agent`, which reads a
 * request from standard input: a count, and that many strings, each ending with a NUL. Single bytes
 * follow as a heartbeat. If they stop, or the input ends, the agent stops as it would for Ctrl-C.
 */
#pragma once

#include "cmd/script/options.h"

enum remote_field {
	REMOTE_IDENTITY, /* INDEX:HOST */
	REMOTE_SCRIPT,
	REMOTE_ARGUMENTS /* the whole command line */
};

enum {
	REMOTE_HEARTBEAT_S = 5,
	REMOTE_TIMEOUT_S = 60,
};

/* The agent writes this to standard error once it can be asked to stop. */
#define REMOTE_GREETING "spile agent ready\n"

/* Runs @script on each of the options' hosts, and returns whether all succeeded. */
bool remote_run(const struct script_options *options, const char *script, int argc, char **argv);

/* `spile --agent`. Returns the exit status. */
int command_agent(int argc, char **argv);
