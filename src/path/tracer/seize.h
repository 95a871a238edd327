/* Becoming the tracer of a new process. */
#pragma once

#include "path/tracer/task.h"

/* Starts a program, and returns its pid or -1. The report of its exec is added to @reports. */
int seize_command(char *const *argv, void (*prepare)(void), struct task_reports *reports,
		  struct error *error);
