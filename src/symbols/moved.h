/*
 * Code that a program has copied to other memory at the same address, as loaders do to put it on
 * huge pages. The kernel then knows of no file there, but the file's other segments are still
 * beside it.
 */
#pragma once

#include "symbols/mapped.h"

enum moved_code {
	MOVED_NOT,
	MOVED_MAYBE, /* it lies where a file's code should, but holds something else so far */
	MOVED_FOUND,
};

/* Finds the file, and the offset in it, of the code that a live process has at @start. */
enum moved_code moved_code_find(struct mapped_files *files, int pid, u64 start, u64 end,
				struct mapped_file **file, u64 *offset);
