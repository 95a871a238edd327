/*
 * Files that behave as those in /proc do: reading one calls back for its contents, and writing one
 * calls back with the text. They need no mount and no privilege.
 *
 * A readable one is an empty regular file with a lease on it. The kernel blocks whoever opens it,
 * and tells spile whether the open is to read or to write. spile then puts a new file under the
 * name, so that the opener has the old one to itself. A write-only one is a FIFO.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "sys/loop.h"

struct live_file {
	const char *path; /* within the folder; it may have folders of its own */
	unsigned mode;

	/* Either may be NULL. .write gets a line at a time, or what there is of one. */
	void (*read)(void *data, struct text *contents);
	void (*write)(void *data, const char *line);
	void *data;
};

struct live_files;

/* Makes @folder, or takes it over if no other process has it. A process has one at a time. */
struct live_files *live_files_open(const char *folder, struct loop *loop, struct error *error);
bool live_files_add(struct live_files *files, const struct live_file *file, struct error *error);

/* Removes the files and the folder. Do not call loop_turn() after this. */
void live_files_close(struct live_files *files);
