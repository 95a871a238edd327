#include "symbols/saved_roots.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"
#include "sys/process.h"

/* A chroot in spile's own namespace is saved by path, as a descriptor would block unmounting. */
struct saved_root {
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

static struct saved_root *save_root(int pid, bool shares_namespace)
{
	struct saved_root *saved = xmalloc(sizeof(*saved));
	char path[PATH_MAX] = "";

	*saved = (struct saved_root){ .namespace = -1, .root = -1 };
	if (!shares_namespace) {
		saved->namespace = open(proc_path(pid, "ns/mnt").text, O_RDONLY | O_CLOEXEC);
		saved->root = open(proc_path(pid, "root").text, O_PATH | O_CLOEXEC);
	} else if (readlink(proc_path(pid, "root").text, path, sizeof(path) - 1) > 0) {
		saved->path = xstrdup(path);
	}
	return saved;
}

static void close_root(struct saved_root *saved)
{
	close_descriptor(&saved->namespace);
	close_descriptor(&saved->root);
	free(saved->path);
	free(saved);
}

bool saved_roots_add(struct saved_roots *roots, int pid, u64 *root_id)
{
	u64 key, namespace;

	pid = process_live_thread(pid);
	if (!roots->own_key)
		identify(getpid(), &roots->own_key, &roots->own_namespace);
	if (!identify(pid, &key, &namespace))
		return false;
	if (key == roots->own_key) {
		*root_id = OWN_ROOT;
		return true;
	}

	struct saved_root *known = map_get_number(&roots->by_key, key);

	if (!known) {
		known = save_root(pid, namespace == roots->own_namespace);
		if (known->root < 0 && !known->path) {
			close_root(known);
			return false;
		}
		*map_put_number(&roots->by_key, key) = known;
	}
	known->visited = monotonic_ns();
	*root_id = key;
	return true;
}

int saved_roots_open(struct saved_roots *roots, u64 root_id)
{
	const struct saved_root *known = map_get_number(&roots->by_key, root_id);

	if (root_id == OWN_ROOT || (known && known->path))
		return open(known ? known->path : "/", O_PATH | O_CLOEXEC);
	return known ? fcntl(known->root, F_DUPFD_CLOEXEC, 0) : -1;
}

void saved_roots_expire(struct saved_roots *roots, u64 time)
{
	VEC(u64) old = {};

	map_for_each(entry, &roots->by_key) {
		if (((struct saved_root *)entry->value)->visited < time)
			vec_push(&old, entry->number);
	}
	vec_for_each(key, &old)
		close_root(map_remove_number(&roots->by_key, *key));
	vec_free(&old);
}

void saved_roots_free(struct saved_roots *roots)
{
	saved_roots_expire(roots, UINT64_MAX);
	map_free(&roots->by_key);
}
