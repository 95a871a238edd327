/* Becoming the tracer of a process, new or running. */
#pragma once

#include "base/error.h"
#include "path/tracer/task.h"

/* Starts a program, and returns its pid or -1. The report of its exec is added to @reports. */
int seize_command(char *const *argv, void (*prepare)(void), struct task_reports *reports,
		  struct error *error);

struct tids {
	int *items;
	size_t count, capacity;
};

/* Seizes and interrupts those threads of @pid that are not ours yet, and adds them to @tids. */
bool seize_threads(int pid, struct tids *tids, struct error *error);
