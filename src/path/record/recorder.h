/* What a recording into a file and one into a ring have in common. They run in the worker. */
#pragma once

#include "path/tracer/tracer.h"

/* The caller sets the first group of members, and zeroes the rest. */
struct recorder {
	const struct record_options *options;
	struct path_writer *writer;
	bool (*tick)(void *data); /* may be NULL. It returns false to end the recording */
	void *data;

	struct tracer *tracer;
	int child; /* or 0 */
	bool abandoned;
};

/* Whether one of the sources may record the kernel's addresses. */
bool recorder_reveals_kernel(const struct record_options *options);

/* Launches the command, or attaches. Even after a failure, call the next two. */
bool recorder_start(struct recorder *recorder, struct error *error);

/* Serves the threads until none is left. */
void recorder_follow(struct recorder *recorder);

/* Waits for a command that was launched, and returns its exit status. */
int recorder_finish(struct recorder *recorder);

/* Copies the events of @kept_fd up to @time, or all if that is 0, and only what they need. */
bool recorder_copy_out(int kept_fd, int fd, const char *name, u64 time, struct error *error);
