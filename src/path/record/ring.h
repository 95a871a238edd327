/*
 * Records a process into memory while a script runs, and saves the way to a moment on request. The
 * recorder is a child process, and saves from a child of its own, so neither the script nor the
 * program waits for a file.
 */
#pragma once

#include "base/error.h"

struct path_ring {
	int worker, socket;
	u64 refused; /* requests for which there was no room */
};

/* Returns once all threads of @pid are seized. With @sees_calls, system calls are made natively. */
bool path_ring_start(struct path_ring *ring, int pid, u64 size, bool sees_calls,
		     struct error *error);

/* @time is monotonic, and no more than about a second ago. */
void path_ring_save(struct path_ring *ring, const char *file, u64 time);

/* Lets the process go, and waits for the files. Failures to write them have been reported. */
bool path_ring_finish(struct path_ring *ring);
