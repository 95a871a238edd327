/*
 * Read-only code can be changed through its file, or through /proc/PID/mem, by calls too common to
 * stop at. So it counts as writable from when a traced process has such a file open for writing.
 */
#pragma once

#include "base/map.h"
#include "path/tracer/task.h"

/* @fd is a descriptor of @task, or -1. Returns whether that affects code of any of @tasks. */
bool rewrites_note(struct map *tasks, const struct task *task, int fd);

/* The same for all that thread @tid had open before it was traced. */
void rewrites_note_open_files(struct map *tasks, int tid);
