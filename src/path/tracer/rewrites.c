#include "path/tracer/rewrites.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static bool note_memory(struct map *tasks, int tid)
{
	const struct task *owner = map_get_number(tasks, tid);

	if (!owner || owner->space->is_rewritable)
		return false;
	vec_for_each(mapping, &owner->space->mappings)
		mapping->is_rewritable = true;
	return owner->space->is_rewritable = true;
}

static bool note_file(struct map *tasks, struct catalog *catalog, u64 inode)
{
	bool is_mapped = false;

	if (!catalog_add_rewritable(catalog, inode))
		return false;
	map_for_each(entry, tasks) {
		vec_for_each(mapping, &((struct task *)entry->value)->space->mappings)
			if (mapping->entry.inode == inode)
				is_mapped = mapping->is_rewritable = true;
	}
	return is_mapped;
}

/* The thread whose memory is behind @link, by its ID in our namespace; or 0. */
static int memory_owner(const struct task *task, const char *link)
{
	char path[PATH_MAX] = "";

	if (readlink(link, path, sizeof(path) - 1) < 0 || !starts_with(path, "/proc/") ||
	    !ends_with(path, "/mem"))
		return 0;

	int pid = (int)strtol(path + strlen("/proc/"), NULL, 10);

	return pid == process_inner_id(task->pid) ? task->tid : pid;
}

bool rewrites_note(struct map *tasks, const struct task *task, int fd)
{
	AUTO_FREE char *link = fd < 0 ? NULL : xasprintf("/proc/%d/fd/%d", task->tid, fd);
	struct stat status;

	/* The mode of the link says how the file was opened. */
	if (!link || lstat(link, &status) < 0 || !(status.st_mode & S_IWUSR) ||
	    stat(link, &status) < 0 || !S_ISREG(status.st_mode))
		return false;

	int owner = memory_owner(task, link);

	return owner ? note_memory(tasks, owner) :
		       note_file(tasks, task->space->catalog, status.st_ino);
}

void rewrites_note_open_files(struct map *tasks, int tid)
{
	const struct task *task = map_get_number(tasks, tid);
	AUTO_FREE char *path = xasprintf("/proc/%d/fd", tid);
	DIR *folder = task ? opendir(path) : NULL;

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			rewrites_note(tasks, task, (int)strtol(entry->d_name, NULL, 10));
	closedir(folder);
}
