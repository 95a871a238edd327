/*
 * Records threads with Intel PT or BTS. They run natively under the tracer, each with a perf event
 * of its own. A thread's trace is decoded whenever it stops, which it does at each system call, so
 * the code is still mapped as it was when it ran.
 */
#pragma once

#include "path/record/task.h"

enum hardware_kind {
	HARDWARE_PT,
	HARDWARE_BTS,
};

enum {
	HARDWARE_CHECK_PERIOD_NS = 2 * 1000 * 1000
};

struct hardware;

/* Fails if this machine has no such hardware, or the user may not use it. */
bool hardware_is_usable(enum hardware_kind kind, struct error *error);

/* It records the kernel too if the user may read it; with @needs_kernel it fails otherwise. */
struct hardware *hardware_create(struct path_writer *writer, enum hardware_kind kind,
				 bool needs_kernel, struct error *error);
void hardware_destroy(struct hardware *hardware);

/* The thread must be stopped, and have a stream. With a NULL @hardware these do nothing. */
void hardware_thread_starts(struct hardware *hardware, struct task *task);
void hardware_thread_ends(struct hardware *hardware, struct task *task);

/* Adds what a thread did before this stop to its stream, and brings its position up to date. */
void hardware_collect(struct hardware *hardware, struct task *task);

/* Lets a thread run to its next system call. */
void hardware_resume(struct hardware *hardware, struct task *task);

/* Stops the threads whose buffers are filling. Call it every HARDWARE_CHECK_PERIOD_NS. */
void hardware_check(struct hardware *hardware);
