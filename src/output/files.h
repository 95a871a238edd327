/* Standard output; or the file of -o, which -S, switch_file() and SIGUSR2 turn into a series. */
#pragma once

#include "base/vec.h"
#include "sys/destination.h"

/* The caller sets the first four members, and zeroes the rest. */
struct output_files {
	const char *pattern; /* for strftime(); or NULL */
	u64 size_limit;	     /* of each file, or 0 */
	u64 count_limit;     /* older files are removed; or 0 */
	struct diagnostics *diagnostics;

	struct destination file;
	u64 written, number; /* of that file */
	bool has_begun, has_failed;
	VEC(char *) kept; /* the paths that count toward .count_limit, oldest first */
};

/*
 * Opens the first file, or with no pattern takes @standard_output. An existing file of that name is
 * replaced only by output_files_begin().
 */
bool output_files_open(struct output_files *files, int standard_output, struct error *error);
bool output_files_begin(struct output_files *files, struct error *error);

/* Switches to the next file whose name is free, or warns that it cannot. */
void output_files_switch(struct output_files *files);

/* Switches files between lines, before one would pass its limit. On failure, errno says why. */
bool output_files_write(struct output_files *files, const char *bytes, size_t size);

/*
 * The replaced file is restored if a write failed, or if the run failed and wrote nothing. Returns
 * @succeeded, or false after reporting that the file could not be finished.
 */
bool output_files_close(struct output_files *files, bool succeeded);
