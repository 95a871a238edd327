/* The file of -o, which -S, switch_file() and SIGUSR2 turn into a numbered series. */
#pragma once

#include "base/vec.h"
#include "sys/destination.h"

/* Starts with its first three members set. */
struct output_files {
	const char *pattern; /* for strftime() */
	u64 size_limit;	     /* of each file, or 0 */
	u64 count_limit;     /* older files are removed; or 0 */

	struct destination file;
	u64 written, number; /* of that file */
	bool has_begun, has_failed;
	VEC(char *) kept; /* the paths of those that may have to go, oldest first */
};

/* Readies the first file. An earlier one keeps its name until output_files_begin(). */
bool output_files_open(struct output_files *files, struct error *error);
bool output_files_begin(struct output_files *files, struct error *error);

/* Goes on in the next file whose name is free. */
bool output_files_switch(struct output_files *files, struct error *error);

/* Moves on between lines, before a file would pass its limit. On failure, errno says why. */
bool output_files_write(struct output_files *files, const char *bytes, size_t size);

/*
 * An earlier file comes back if a write failed, or if the run has not @succeeded and wrote nothing.
 * Returns whether it has succeeded still, having said why not.
 */
bool output_files_close(struct output_files *files, bool succeeded);
