/*
 * Keeps traced programs safe when spile is killed. The process that the user started, the
 * supervisor, only relays signals. A child in a process group of its own, the worker, does the
 * tracing. If the supervisor dies, even by SIGKILL, the worker detaches every thread and finishes
 * the file.
 *
 * A process that only cleans up, as in sys/tracefs_undo.h, would not do: the tracer alone can
 * restore a thread's registers, so it is the tracer that must survive.
 */
#pragma once

#include "base/error.h"

/* Runs @work in the worker, and returns its result, an exit status, in the supervisor. */
int supervisor_run(int (*work)(void *data), void *data);

/* The same for a caller that has work of its own, and relays nothing. Returns its ID, or -1. */
int supervisor_spawn(int (*work)(void *data), void *data);

/* The rest are for the worker. A program that it starts must first call this. */
void supervisor_restore_signals(void);

/* Leaves the user's process group, and from now on calls @wake, in a handler, at each request. */
void supervisor_listen(void (*wake)(void));

struct supervisor_request {
	int signal;	    /* that was sent to spile since the last call, or 0 */
	bool from_terminal; /* so the traced command had it too */
	bool abandoned;	    /* the supervisor is dead */
};

struct supervisor_request supervisor_take_request(void);

/* Before supervisor_listen(): whether the user has already asked for the work to end. */
bool supervisor_is_interrupted(void);
