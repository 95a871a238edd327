/* The lines of /proc/PID/maps. */
#pragma once

#include "base/base.h"

struct maps_entry {
	u64 start, end, offset;
	u64 device, inode;
	bool readable, writable, executable, shared;
	const char *path; /* "" for anonymous memory */
};

/*
 * Parses the next line of the text at *@rest, which it moves on and cuts into lines. The path
 * points into that text. Fails at the end.
 */
bool maps_next(char **rest, struct maps_entry *entry);

/* The length of a file's path without the " (deleted)" that the kernel may have added. */
size_t maps_name_length(const char *path);
