/*
 * Safe paths for output. spile trusts root, its own user, and the user who ran it through sudo. It
 * follows only symbolic links that one of them owns.
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"

/* Whether another user may have put this file in @folder, by creating it or by a hard link. */
bool trust_may_be_planted(int folder, const struct stat *status);

/* Under sudo, gives a file or folder that spile has made to the user who ran it. */
void trust_hand_over(int fd);

/* Where a path leads. */
struct trusted_path {
	int folder; /* O_PATH, and the caller's to close even after a failure */
	char name[NAME_MAX + 1];
	bool is_handle; /* the name is a link of /proc to an open file, such as self/fd/1 */
};

/* The last component need not exist. It is no symbolic link, unless .is_handle is set. */
bool trust_walk(const char *path, struct trusted_path *found, struct error *error);
