/*
 * Views of the file system: the roots and mount namespaces of processes. A path in a process's
 * mapping means something only in its saved, which may be needed just after the process has gone.
 */
#pragma once

#include "base/map.h"

/* A zeroed struct saved_roots is an empty one. */
struct saved_roots {
	struct map by_key;
	u64 own_key, own_namespace;
};

/* spile's own. */
#define OWN_ROOT 0

/* Sets *@saved to that of a process and keeps it within reach; false if the process has gone. */
bool saved_roots_add(struct saved_roots *roots, int pid, u64 *root_id);

/* Opens the root of a saved with O_PATH; or -1. */
int saved_roots_open(struct saved_roots *roots, u64 root_id);

/* Lets go of the roots not visited since @time, since holding one keeps its mounts alive. */
void saved_roots_expire(struct saved_roots *roots, u64 time);
void saved_roots_free(struct saved_roots *roots);
