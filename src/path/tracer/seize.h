/* Becoming the tracer of a process, new or running. */
#pragma once

#include "path/tracer/task.h"
#include "sys/process.h"

/* Starts a program, and returns its pid or -1. The report of its exec is added to @reports. */
int seize_command(char *const *argv, void (*prepare)(void), struct task_reports *reports,
		  struct error *error);

/* Seizes and interrupts those threads of @pid that are not ours yet, and adds them to @tids. */
bool seize_threads(int pid, struct process_ids *tids, struct error *error);
