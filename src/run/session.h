/* A session: one run of a compiled script, from its begin probes to its end probes. */
#pragma once

#include "output/output.h"
#include "sys/child.h"

struct session_options {
	struct resolver *resolver;
	struct limits limits;
	struct child *child;	    /* which is started, and whose end is the session's; or NULL */
	u64 duration_ns;	    /* or 0 */
	u64 ring_size;		    /* in bytes, or 0 to choose */
	struct output_files *files; /* already open */
	struct output_sink sink;
	void (*has_begun)(void); /* is called once the probes are live; may be NULL */
	bool json;
	bool suggests_in_process; /* if traps take much of the target's time */
	bool compiles_all; /* a handler that spile starts runs as machine code, as in a process */
	bool handles_signals; /* see run/signals.h */
};

/* For struct sema_options: the usual ones, and those of --in-process. */
extern const struct executor *const executors[], *const in_process_executors[];

/* Generates the handlers' code, and loads nothing. Both return false after an error. */
bool session_check(const struct program *program, const struct session_options *options);
bool session_run(const struct program *program, const struct session_options *options);

/*
 * session_run() in steps. The first attaches the probes and runs the begin probes; it returns NULL
 * if it cannot start. The second waits for something to do and does it, and returns false once the
 * session has stopped. The last runs the end probes and frees the session.
 */
struct session *session_begin(const struct program *program, const struct session_options *options);
bool session_step(struct session *session);
bool session_end(struct session *session);
