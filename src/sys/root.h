/*
 * Paths in another root: a sysroot, or that of a process, written /proc/PID/root/PATH. realpath()
 * would resolve such a path to spile's own file of that name, and open() would let an absolute
 * symbolic link lead out of the root. These functions do neither.
 */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"

/* "/proc/PID/root", or "" if the process sees the same files as spile or cannot be asked. */
const char *root_of_process(struct arena *arena, int pid);

/* The root of the process that @path is reached through, as in /proc/PID/exe; or "". */
const char *root_of_path(struct arena *arena, const char *path);

/* PATH, of /proc/PID/root/PATH; or NULL. */
const char *root_strip(const char *path);

/* As open(). @sysroot is "" for none, and counts only if @path begins with it. */
int root_open(const char *sysroot, const char *path, int flags);
bool root_stat(const char *path, struct stat *status);

/* As openat(), but neither ".." nor a symbolic link can lead out of the directory @root. */
int root_open_under(int root, const char *path, int flags);

/*
 * As realpath(): a plain path if spile can reach the file by one, else one under /proc/PID/root,
 * and for a deleted file the link that was given. NULL, with errno, if there is no such file.
 */
const char *root_resolve(struct arena *arena, const char *sysroot, const char *path);

/* The path that /proc/PID/maps shows for the file open as @fd, without any " (deleted)". */
const char *root_shown_path(struct arena *arena, int fd);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool file_has_changed(const struct stat *before, const struct stat *now)
{
	return now->st_size != before->st_size || now->st_mtim.tv_sec != before->st_mtim.tv_sec ||
	       now->st_mtim.tv_nsec != before->st_mtim.tv_nsec;
}
