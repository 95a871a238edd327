/*
 * Puts tracefs back as it was. Each change is preceded by the step that undoes it, and a small
 * process keeps those steps. It takes them, last first, when spile says so or is killed.
 */
#pragma once

#include "base/error.h"

enum undo_action {
	UNDO_WRITE,
	UNDO_APPEND,
	UNDO_REMOVE_FOLDER,
};

struct guardian;

/* The process keeps @lock_fd, which may be -1, open until all is undone. */
struct guardian *guardian_start(int lock_fd, struct error *error);
int guardian_pid(const struct guardian *guardian);

/*
 * @path is relative to the root of tracefs. Undoing a change that was never made must be harmless.
 */
void guardian_add(struct guardian *guardian, enum undo_action action, const char *path,
		  const char *text);

/* Returns when all is undone. */
void guardian_finish(struct guardian *guardian);
