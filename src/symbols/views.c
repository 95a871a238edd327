#include "symbols/views.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"
#include "sys/process.h"

/* A mere chroot is kept by name: a descriptor would make unmounting it fail. */
struct view {
	u64 visited;
	int namespace, root;
	char *path;
};

struct proc_path {
	char text[48];
};

static struct proc_path proc_path(int pid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, name);
	return path;
}

static bool identify(int pid, u64 *key, u64 *namespace)
{
	struct stat mounts, root;

	if (stat(proc_path(pid, "ns/mnt").text, &mounts) ||
	    stat(proc_path(pid, "root").text, &root))
		return false;
	*namespace = mounts.st_ino;
	*key = hash_number(hash_number(hash_number(0, mounts.st_ino), root.st_dev), root.st_ino) |
	       1;
	return true;
}

static struct view *open_view(int pid, bool shares_namespace)
{
	struct view *view = xmalloc(sizeof(*view));
	char path[PATH_MAX] = "";

	*view = (struct view){ .namespace = -1, .root = -1 };
	if (!shares_namespace) {
		view->namespace = open(proc_path(pid, "ns/mnt").text, O_RDONLY | O_CLOEXEC);
		view->root = open(proc_path(pid, "root").text, O_PATH | O_CLOEXEC);
	} else if (readlink(proc_path(pid, "root").text, path, sizeof(path) - 1) > 0) {
		view->path = xstrdup(path);
	}
	return view;
}

static void close_view(struct view *view)
{
	close_descriptor(&view->namespace);
	close_descriptor(&view->root);
	free(view->path);
	free(view);
}

bool views_visit(struct views *views, int pid, u64 *view)
{
	u64 key, namespace;

	pid = process_live_thread(pid);
	if (!views->own_key)
		identify(getpid(), &views->own_key, &views->own_namespace);
	if (!identify(pid, &key, &namespace))
		return false;
	if (key == views->own_key) {
		*view = VIEW_OWN;
		return true;
	}

	struct view *known = map_get_number(&views->by_key, key);

	if (!known) {
		known = open_view(pid, namespace == views->own_namespace);
		if (known->root < 0 && !known->path) {
			close_view(known);
			return false;
		}
		*map_put_number(&views->by_key, key) = known;
	}
	known->visited = monotonic_ns();
	*view = key;
	return true;
}

int views_open_root(struct views *views, u64 view)
{
	const struct view *known = map_get_number(&views->by_key, view);

	if (view == VIEW_OWN || (known && known->path))
		return open(known ? known->path : "/", O_PATH | O_CLOEXEC);
	return known ? fcntl(known->root, F_DUPFD_CLOEXEC, 0) : -1;
}

void views_expire(struct views *views, u64 time)
{
	VEC(u64) old = {};

	map_for_each(entry, &views->by_key) {
		if (((struct view *)entry->value)->visited < time)
			vec_push(&old, entry->number);
	}
	vec_for_each(key, &old)
		close_view(map_remove_number(&views->by_key, *key));
	vec_free(&old);
}

void views_free(struct views *views)
{
	views_expire(views, UINT64_MAX);
	map_free(&views->by_key);
}
