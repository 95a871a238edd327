#include "sys/root.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/maps.h"
#include "sys/process.h"

/* Splits /proc/PID/REST and /proc/PID/task/TID/REST, giving the last ID and "/REST"; or else 0. */
static int split(const char *path, const char **rest)
{
	int id = 0;

	for (const char *before = "/proc/"; starts_with(path, before); before = "/task/") {
		const char *digits = path + strlen(before);
		char *end;

		if (!isdigit((u8)*digits))
			break;
		id = (int)strtol(digits, &end, 10);
		*rest = path = end;
	}
	return id;
}

const char *root_strip(const char *path)
{
	const char *rest;

	return split(path, &rest) && starts_with(rest, "/root/") ? rest + strlen("/root") : NULL;
}

static bool is_same_path(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && is_same_file(&first, &second);
}

const char *root_of_process(struct arena *arena, int pid)
{
	int tid = process_live_thread(pid);
	const char *root = arena_printf(arena, "/proc/%d/root", tid);
	AUTO_FREE char *mounts = xasprintf("/proc/%d/ns/mnt", tid);
	bool is_own = is_same_path(root, "/") && is_same_path(mounts, "/proc/self/ns/mnt");

	return is_own || access(root, F_OK) ? "" : root;
}

const char *root_of_path(struct arena *arena, const char *path)
{
	const char *rest;
	int pid = split(path, &rest);

	return pid ? root_of_process(arena, pid) : "";
}

int root_open_under(int root, const char *path, int flags)
{
	struct open_how how = { .flags = flags, .resolve = RESOLVE_IN_ROOT };
	int fd;

	/* EAGAIN means that something was renamed or mounted while the lookup was at a "..". */
	do
		fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && !(flags & O_NONBLOCK));
	return fd;
}

static int open_under(const char *root, const char *path, int flags)
{
	AUTO_CLOSE int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return folder < 0 ? -1 : root_open_under(folder, path, flags);
}

int root_open(const char *sysroot, const char *path, int flags)
{
	const char *rest;
	int pid = split(path, &rest);

	if (pid) {
		const char *inside = root_strip(path);
		AUTO_FREE char *live =
			xasprintf("/proc/%d%s", process_live_thread(pid), inside ? "/root" : rest);

		return inside ? open_under(live, inside, flags) : open(live, flags);
	}
	if (*sysroot && starts_with(path, sysroot) && path[strlen(sysroot)] == '/')
		return open_under(sysroot, path + strlen(sysroot), flags);
	return open(path, flags);
}

static char *read_link(struct arena *arena, const char *link)
{
	char target[PATH_MAX] = "";

	return arena_strdup(arena, readlink(link, target, sizeof(target) - 1) < 0 ? "" : target);
}

const char *root_shown_path(struct arena *arena, int fd)
{
	char *path = read_link(arena, arena_printf(arena, "/proc/self/fd/%d", fd));

	path[maps_name_length(path)] = '\0';
	return path;
}

bool root_stat(const char *path, struct stat *status)
{
	AUTO_CLOSE int handle = root_open("", path, O_PATH | O_CLOEXEC);

	return handle >= 0 && fstat(handle, status) == 0;
}

static bool leads_to(const char *path, const struct stat *wanted)
{
	struct stat status;

	return root_stat(path, &status) && is_same_file(&status, wanted);
}

/* The kernel names a file from the top of its mount namespace, which may be above a chroot. */
const char *root_resolve(struct arena *arena, const char *sysroot, const char *path)
{
	AUTO_CLOSE int handle = root_open(sysroot, path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (handle < 0 || fstat(handle, &status))
		return NULL;

	const char *shown = root_shown_path(arena, handle);

	if (leads_to(shown, &status))
		return shown;

	const char *root = root_of_path(arena, path), *top = read_link(arena, root);
	size_t above = starts_with(shown, top) && !streq(top, "/") ? strlen(top) : 0;
	const char *rooted = arena_printf(arena, "%s%s", root, shown + above);

	return leads_to(rooted, &status) ? rooted : arena_strdup(arena, path);
}
