/* Whole files, read and written. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Adds all of a file, or all that is left of a descriptor, to @text. Files in /proc work too. */
bool file_read(const char *path, struct text *text, struct error *error);
bool file_read_descriptor(int fd, const char *name, struct text *text, struct error *error);

/*
 * Opens for reading the file that @handle refers to. A path that someone else chose is opened first
 * with O_PATH, which wakes no device or FIFO, and reopened once it is known to be a regular file.
 */
int file_reopen(int handle);

/* Writes all of @bytes, across short writes and signals. On failure, errno says why. */
bool file_write_all(int fd, const void *bytes, size_t size);

/* From now on, control characters that are written to stdout are escaped, line ends aside. */
void file_make_stdout_printable(void);
