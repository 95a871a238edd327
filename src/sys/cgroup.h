/* The unified cgroup hierarchy, and containers, which are known by the names of their cgroups. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* The folder of the cgroup @path, which may begin with the hierarchy's mount point; or NULL. */
const char *cgroup_find(struct arena *arena, const char *path, struct error *error);

/* The folder of the one container whose ID begins with @prefix; or NULL. */
const char *cgroup_find_container(struct arena *arena, const char *prefix, struct error *error);

/* The container's own first process, in that folder or below it; or 0 if it has none. */
int cgroup_first_process(const char *folder);
