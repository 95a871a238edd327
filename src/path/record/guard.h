/*
 * Keeps traced programs safe from the death of the recorder. The process that the user started
 * only stands guard, and a child in a process group of its own does the work. When the guard is
 * killed, even with SIGKILL, the worker lets every thread go and finishes the file.
 */
#pragma once

#include "base/error.h"

/* Runs @work in the worker, and returns its result, an exit status, in the guard. */
int guard_run(int (*work)(void *data), void *data);

/* The rest are for the worker. A program that it starts must first call this. */
void guard_restore_signals(void);

/* Leaves the user's process group, and from now on calls @wake, in a handler, at each request. */
void guard_listen(void (*wake)(void));

struct guard_request {
	int signal;	    /* that was sent to spile since the last call, or 0 */
	bool from_terminal; /* so the traced command had it too */
	bool abandoned;	    /* the guard is dead */
};

struct guard_request guard_take_request(void);

/* Before guard_listen(): whether the user has already asked for the work to end. */
bool guard_is_interrupted(void);
