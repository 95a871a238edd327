/* An event loop over descriptors and timers. A zeroed struct loop is an empty one. */
#pragma once

#include "base/vec.h"

typedef void loop_callback(void *data);

struct loop_source {
	int fd;		 /* or -1, for a timer */
	u64 deadline_ns; /* on the monotonic clock */
	loop_callback *callback;
	void *data;
};

struct loop {
	VEC(struct loop_source) sources;
};

/* Calls back whenever @fd is readable or hung up, until loop_forget(). */
void loop_watch(struct loop *loop, int fd, loop_callback *callback, void *data);
void loop_forget(struct loop *loop, int fd);

/* Calls back once. Timers that are due together run by deadline, then in the order of setting. */
void loop_at(struct loop *loop, u64 deadline_ns, loop_callback *callback, void *data);

/* Waits until something is due, and runs it. Callbacks may add and forget sources. */
void loop_turn(struct loop *loop);
void loop_free(struct loop *loop);
