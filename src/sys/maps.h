/* The mappings that /proc/PID/maps lists, and the files behind them. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/ranges.h"

struct maps_entry {
	u64 start, end, offset;
	u64 device, inode;
	bool readable, writable, executable, shared;
	const char *path; /* "" for anonymous memory */
};

/* Adds the maps of thread @tid to @text. For a process, use process_live_thread(). */
bool maps_read(int tid, struct text *text, struct error *error);

/*
 * Parses the next line of the text at *@rest, which it moves on and cuts into lines. The path
 * points into that text. Fails at the end.
 */
bool maps_next(char **rest, struct maps_entry *entry);

/* Free pages of @size bytes, from which all of @code is less than @distance away; or 0. */
u64 maps_find_room(int tid, struct range code, u64 distance, u64 size);

/* The length of a file's path without the " (deleted)" that the kernel may have added. */
size_t maps_name_length(const char *path);

/*
 * Finds the file behind a mapping of thread @tid, and returns an O_PATH descriptor for
 * file_reopen(), or -1. It tries the link in /proc/TID/map_files, which reaches even a deleted file
 * but needs CAP_SYS_ADMIN, then the mapping's path in the thread's root, and then in spile's.
 *
 * The traced program controls these paths and can change them at any time. So no lookup leaves its
 * root, and the result is always a regular file with the mapping's inode number.
 */
int maps_open(int tid, const struct maps_entry *entry, struct stat *status);

/* The path by which maps_open() reaches the file, for root_open(); or NULL. */
const char *maps_locate(struct arena *arena, int tid, const struct maps_entry *entry);

/* Steps of maps_open(), for a caller that has saved the root of a process that may be gone. */
int maps_open_link(int tid, const struct maps_entry *entry, struct stat *status);
int maps_open_under(int root, const struct maps_entry *entry, struct stat *status);
