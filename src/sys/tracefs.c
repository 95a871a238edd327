#include "sys/tracefs.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"

static int open_mounted(const char *path)
{
	struct statfs status;

	if (statfs(path, &status) < 0 || status.f_type != TRACEFS_MAGIC)
		return -1;
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int open_unattached(struct error *error)
{
	AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);
	int root = -1;

	if (context >= 0 && fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	if (root < 0) {
		error_set(error, errno, "tracefs is not mounted, and spile cannot mount it");
		error_append(error, "\nas root: mount -t tracefs none /sys/kernel/tracing");
	}
	return root;
}

int tracefs_root(struct error *error)
{
	static int root = -1;

	if (root < 0)
		root = open_mounted("/sys/kernel/tracing");
	if (root < 0)
		root = open_mounted("/sys/kernel/debug/tracing");
	if (root < 0)
		root = open_unattached(error);
	return root;
}

int tracefs_open(const char *path, int flags, struct error *error)
{
	int root = tracefs_root(error);

	if (root < 0)
		return -1;

	int fd = openat(root, path, flags | O_CLOEXEC);

	if (fd < 0)
		error_set(error, errno, "cannot open %s in tracefs", path);
	return fd;
}

bool tracefs_read(const char *path, struct text *text, struct error *error)
{
	AUTO_CLOSE int fd = tracefs_open(path, O_RDONLY, error);

	return fd >= 0 && file_read_descriptor(fd, path, text, error);
}

static bool put(const char *path, int flags, const char *text, struct error *error)
{
	AUTO_CLOSE int fd = tracefs_open(path, O_WRONLY | flags, error);

	if (fd < 0)
		return false;
	return file_write_all(fd, text, strlen(text)) ||
	       fail_errno(error, "cannot write to %s in tracefs", path);
}

bool tracefs_write(const char *path, const char *text, struct error *error)
{
	return put(path, O_TRUNC, text, error);
}

bool tracefs_append(const char *path, const char *text, struct error *error)
{
	return put(path, O_APPEND, text, error);
}

bool tracefs_list(const char *path, struct arena *arena, struct names *names, struct error *error)
{
	int fd = tracefs_open(path, O_RDONLY | O_DIRECTORY, error);

	if (fd < 0)
		return false;

	DIR *folder = fdopendir(fd);

	if (!folder) {
		error_set(error, errno, "cannot list %s in tracefs", path);
		close(fd);
		return false;
	}
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
			vec_push_in(arena, names, arena_strdup(arena, entry->d_name));
	closedir(folder);
	return true;
}
