/*
 * --remote: the script runs on other hosts, each with its own spile, over ssh.
 *
 * No shell sees the script or its arguments. The far side is started as `spile --agent`, and reads
 * a request from standard input: a count, and that many strings, each ending with a NUL. Bytes
 * follow as a heartbeat. When they stop, or the input ends, it stops as it would for Ctrl-C.
 */
#pragma once

#include "cmd/options.h"

enum remote_field {
	REMOTE_IDENTITY, /* INDEX:HOST */
	REMOTE_SCRIPT,
	REMOTE_ARGUMENTS /* the whole command line */
};

enum {
	REMOTE_HEARTBEAT_S = 5,
	REMOTE_PATIENCE_S = 60,
};

/* A line on standard error, from which on the far side can be asked to stop. */
#define REMOTE_GREETING "spile agent ready\n"

/* Runs @script on each of the options' hosts, and returns whether all did well. */
bool remote_run(const struct options *options, const char *script, int argc, char **argv);
