/* A session: one run of a compiled script, from its begin probes to its end probes. */
#pragma once

#include "output/output.h"
#include "sys/child.h"

struct session_options {
	struct resolver *resolver;
	struct limits limits;
	struct child *child; /* which is started, and whose end is the session's; or NULL */
	u64 duration_ns;     /* or 0 */
	u64 ring_size;	     /* in bytes, or 0 to choose */
	int output;
	struct output_files *files; /* in its place, or NULL */
	const char *output_name;
	struct output_sink sink;
	bool json;
};

/* Compiles the kernel's handlers to BPF, and loads nothing. Both return false after an error. */
bool session_check(const struct program *program, const struct session_options *options);
bool session_run(const struct program *program, const struct session_options *options);
