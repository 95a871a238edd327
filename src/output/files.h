/* The file of -o, which -S and switch_file() turn into a numbered series. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Starts with its first three members set. */
struct output_files {
	const char *pattern; /* for strftime() */
	u64 size_limit;	     /* of each file, or 0 */
	u64 count_limit;     /* older files are removed; or 0 */

	int fd;
	u64 written, begun;
	VEC(char *) kept; /* the paths of those that may have to go, oldest first */
};

/* Begins the first file, or the next. On failure, errno is set too. */
bool output_files_switch(struct output_files *files, struct error *error);

/* Moves on between lines, before a file would pass its limit. On failure, errno says why. */
bool output_files_write(struct output_files *files, const char *bytes, size_t size);
void output_files_close(struct output_files *files);
