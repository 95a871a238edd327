/*
 * The root directories and mount namespaces of processes, kept open. The path of a mapping is
 * relative to its process's root, which may be needed just after the process has exited.
 */
#pragma once

#include "base/map.h"

/* A zeroed struct saved_roots is an empty one. */
struct saved_roots {
	struct map by_key;
	u64 own_key, own_namespace;
};

/* The ID of spile's own root. */
#define OWN_ROOT 0

/* Saves a process's root, and sets *@root_id to its ID. False if the process has gone. */
bool saved_roots_add(struct saved_roots *roots, int pid, u64 *root_id);

/* Opens a saved root with O_PATH; or -1. */
int saved_roots_open(struct saved_roots *roots, u64 root_id);

/* Closes the roots that were last added before @time, since each keeps its mounts alive. */
void saved_roots_expire(struct saved_roots *roots, u64 time);
void saved_roots_free(struct saved_roots *roots);
