/*
 * Views of the file system: the roots and mount namespaces of processes. A path in a process's
 * mapping means something only in its view, which may be needed just after the process has gone.
 */
#pragma once

#include "base/map.h"

/* A zeroed struct views is an empty one. */
struct views {
	struct map by_key;
	u64 own_key, own_namespace;
};

/* spile's own. */
#define VIEW_OWN 0

/* Sets *@view to that of a process and keeps it within reach; false if the process has gone. */
bool views_visit(struct views *views, int pid, u64 *view);

/* Opens the root of a view with O_PATH; or -1. */
int views_open_root(struct views *views, u64 view);

/* Lets go of the views not visited since @time, since holding one keeps its mounts alive. */
void views_expire(struct views *views, u64 time);
void views_free(struct views *views);
