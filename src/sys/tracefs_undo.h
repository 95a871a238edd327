/*
 * Undoes changes to tracefs, which outlive the process that made them. Before each change, spile
 * sends the step that undoes it to a small process. That takes the steps, last first, when spile
 * says so or dies.
 */
#pragma once

#include "base/error.h"

enum undo_action {
	UNDO_WRITE,
	UNDO_APPEND,
	UNDO_REMOVE_FOLDER,
	UNDO_REMOVE_GROUP, /* of events, from a table such as kprobe_events */
};

struct tracefs_undo;

/* The process keeps @lock_fd, which may be -1, open until all is undone. */
struct tracefs_undo *tracefs_undo_start(int lock_fd, struct error *error);
int tracefs_undo_pid(const struct tracefs_undo *undo);

/* @path is relative to the root of tracefs. The step must be harmless if the change then fails. */
void tracefs_undo_add(struct tracefs_undo *undo, enum undo_action action, const char *path,
		      const char *text);

/* Takes the steps and frees @undo. It waits for whatever is still in use. */
void tracefs_undo_finish(struct tracefs_undo *undo);

/* The same, but it does not wait. The steps are left to the process, which may outlive spile. */
void tracefs_undo_hand_over(struct tracefs_undo *undo);
