/*
 * The kernel's tracing file system. Where it is not mounted, spile uses a mount of its own that is
 * attached nowhere, so that nothing is left behind. Paths here are relative to its root.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

/* A descriptor for the root, which is opened once and kept; or -1. */
int tracefs_root(struct error *error);

/* Opens a file with open(2)'s @flags, or gives -1. */
int tracefs_open(const char *path, int flags, struct error *error);

bool tracefs_read(const char *path, struct text *text, struct error *error);

/*
 * Each writes @text in one piece. Writing truncates first, which empties a list such as
 * kprobe_events of everyone's entries; appending does not.
 */
bool tracefs_write(const char *path, const char *text, struct error *error);
bool tracefs_append(const char *path, const char *text, struct error *error);

/* Adds the names of the folders in @path. They, and @names, grow in @arena. */
bool tracefs_list(const char *path, struct arena *arena, struct names *names, struct error *error);
