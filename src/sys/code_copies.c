#include "sys/code_copies.h"

#include <unistd.h>

#include "base/duration.h"
#include "base/map.h"
#include "sys/maps.h"
#include "sys/process.h"
#include "sys/recorder.h"
#include "sys/root.h"

void code_copies_add_file(struct code_copies *copies, int fd, const char *name)
{
	struct code_file file = { .name = name, .shown = root_shown_path(&copies->arena, fd) };

	if (fstat(fd, &file.status) == 0)
		vec_push_in(&copies->arena, &copies->files, file);
}

/* Devices are not compared, since overlayfs and btrfs show others in maps than in stat(). */
static bool is_among_files(const struct code_copies *copies, const struct maps_entry *mapping)
{
	vec_for_each(file, &copies->files)
		if (file->status.st_ino == mapping->inode)
			return true;
	return false;
}

/* The file that now has a deleted mapping's name, in the root of thread @tid; or NULL. */
static const struct code_file *find_successor(const struct code_copies *copies, int tid,
					      const struct maps_entry *mapping)
{
	size_t length = maps_name_length(mapping->path);

	vec_for_each(file, &copies->files) {
		if (!mapping->path[length] || length != strlen(file->shown) ||
		    !starts_with(mapping->path, file->shown))
			continue;

		AUTO_FREE char *path = xasprintf("/proc/%d/root%s", tid, file->shown);
		struct stat status;

		if (root_stat(path, &status) && is_same_file(&status, &file->status))
			return file;
	}
	return NULL;
}

static void examine(struct code_copies *copies, int pid)
{
	int tid = process_live_thread(pid);
	const struct code_file *successor = NULL;
	bool is_translated = false, has_file = false;
	AUTO_TEXT struct text maps = {};
	struct maps_entry mapping;

	maps_read(tid, &maps, IGNORE_ERROR);
	for (char *rest = maps.bytes; maps_next(&rest, &mapping);) {
		if (!mapping.executable)
			continue;
		is_translated |= streq(mapping.path, RECORDER_CACHE_PATH);
		if (is_among_files(copies, &mapping))
			has_file = true;
		else
			successor = successor ?: find_successor(copies, tid, &mapping);
	}
	if (successor) {
		text_printf(&copies->older, "%s%d", copies->older.length ? ", " : "", pid);
		copies->older_name = successor->name;
	}
	if (is_translated && has_file)
		vec_push_in(&copies->arena, &copies->recorded, pid);
}

/* When the newest of the files took its name, on the clock of process_entry.start_ns. */
static s64 newest_change(const struct code_copies *copies)
{
	const s64 clock_error_ns = 20 * 1000 * 1000; /* a file's time is that of the last tick */
	struct timespec wall, boot;
	s64 newest = 0;

	vec_for_each(file, &copies->files)
		newest = MAX(newest, timespec_ns(file->status.st_ctim));
	clock_gettime(CLOCK_REALTIME, &wall);
	clock_gettime(CLOCK_BOOTTIME, &boot);
	return newest - timespec_ns(wall) + timespec_ns(boot) + clock_error_ns;
}

/* The start of a process's program. A child that has only forked runs what its parent did. */
static s64 program_start(const struct map *by_pid, const struct process_entry *process)
{
	for (size_t left = by_pid->count; process && process->is_only_forked && left; left--)
		process = map_get_number(by_pid, process->parent);
	return process ? (s64)process->start_ns : 0;
}

/* Reading the maps of every process is slow, so only those that can have a copy are read. */
void code_copies_find(struct code_copies *copies)
{
	AUTO_VEC struct process_list processes = {};
	s64 changed = newest_change(copies);
	struct map by_pid = { .arena = &copies->arena };
	bool any_recorder = false;

	if (copies->files.count)
		process_list_all(&processes);
	vec_for_each(process, &processes) {
		any_recorder |= streq(process->name, RECORDER_NAME);
		*map_put_number(&by_pid, process->pid) = process;
	}
	vec_for_each(process, &processes) {
		if ((any_recorder || program_start(&by_pid, process) <= changed) &&
		    process->pid != getpid() &&
		    (!copies->is_wanted || copies->is_wanted(copies->data, process->pid)))
			examine(copies, process->pid);
	}
}

void code_copies_free(struct code_copies *copies)
{
	text_free(&copies->older);
	arena_free(&copies->arena);
}
