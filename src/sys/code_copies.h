/*
 * Processes that run some other copy of a file's code, where a uprobe in the file does not fire: an
 * older file that it has replaced, or the translation of `spile path record`.
 */
#pragma once

#include <sys/stat.h>

#include "base/text.h"
#include "base/vec.h"

struct code_file {
	struct stat status;
	const char *name;
	const char *shown; /* as in /proc/PID/maps */
};

/* Starts zeroed, but for .is_wanted and .data. */
struct code_copies {
	bool (*is_wanted)(void *data, int pid); /* or NULL, for every process */
	void *data;

	struct arena arena;
	VEC(struct code_file) files;

	/* What was found. */
	struct text older;	/* process IDs, with commas */
	const char *older_name; /* of one of the files that they have an older copy of */
	VEC(int) recorded;
};

/* @name is for .older_name, and is not copied. */
void code_copies_add_file(struct code_copies *copies, int fd, const char *name);
void code_copies_find(struct code_copies *copies);
void code_copies_free(struct code_copies *copies);
