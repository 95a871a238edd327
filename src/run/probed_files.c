#include "run/probed_files.h"

#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "provider/process_files.h"
#include "run/parts.h"
#include "run/signals.h"
#include "runtime/platform.h"
#include "sys/maps.h"
#include "sys/process.h"
#include "sys/recorder.h"
#include "sys/root.h"

struct probed_file {
	struct object *object;
	struct stat status;
	const char *shown; /* as in /proc/PID/maps */
	bool is_leased, is_replaced, is_dropped;
};

struct watch {
	VEC(struct probed_file) files;
	u64 losses;
};

static struct watch *watch_of(struct session *session)
{
	return resolver_state(session->options->resolver, "probed files", sizeof(struct watch),
			      NULL);
}

PRINTF_LIKE(2, 3) static void tell(struct session *session, const char *format, ...)
{
	AUTO_TEXT struct text message = {};
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&message, format, arguments);
	va_end(arguments);
	output_flush(&session->output);
	diag_loss("files", ++watch_of(session)->losses, "%s", message.bytes);
}

/*
 * A uprobe belongs to an offset in an inode. Left in a file that is rewritten, it would break the
 * new code. Each link's descriptor stays in use, since the session will close it.
 */
static void drop_probes(struct session *session, struct probed_file *file)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	vec_for_each(link, probed_links(session->options->resolver))
		if (link->object == file->object)
			dup3(nothing, link->fd, O_CLOEXEC);
	fcntl(object_descriptor(file->object), F_SETLEASE, F_UNLCK);
	file->is_dropped = true;
	tell(session,
	     "%s is being overwritten, so its probes are removed and later calls are missed",
	     object_path(file->object));
}

static bool is_being_written(const struct probed_file *file)
{
	int fd = object_descriptor(file->object);
	struct stat status;

	if (file->is_leased)
		return fcntl(fd, F_GETLEASE) != F_RDLCK;
	return fstat(fd, &status) == 0 &&
	       (status.st_size != file->status.st_size ||
		memcmp(&status.st_mtim, &file->status.st_mtim, sizeof(status.st_mtim)) != 0);
}

static bool is_probed(const struct watch *watch, const struct stat *status)
{
	vec_for_each(file, &watch->files)
		if (is_same_file(&file->status, status))
			return true;
	return false;
}

static bool find_file(const char *path, struct stat *status)
{
	AUTO_CLOSE int handle = root_open("", path, O_PATH | O_CLOEXEC);

	return handle >= 0 && fstat(handle, status) == 0;
}

/* A file that is only deleted has no successor whose calls could be missed. */
static bool has_successor(const struct watch *watch, const struct probed_file *file)
{
	const char *path = object_path(file->object);
	struct stat status;

	return (root_strip(path) || !starts_with(path, "/proc/")) && find_file(path, &status) &&
	       !is_probed(watch, &status);
}

void probed_files_review(struct session *session)
{
	struct watch *watch = watch_of(session);

	vec_for_each(file, &watch->files) {
		if (!file->is_dropped && is_being_written(file))
			drop_probes(session, file);
		if (file->is_dropped || file->is_replaced || !has_successor(watch, file))
			continue;
		file->is_replaced = true;
		tell(session,
		     "%s has been replaced, and calls in the new file are missed\n"
		     "The probes stay in the old one. Start spile again to probe the new one.",
		     object_path(file->object));
	}
}

static void answer_writer(void *session)
{
	signals_answer(SIGIO);
	probed_files_review(session);
}

/* A lease holds up whoever opens the file to write, until the probes are out. NFS may give none. */
static void add_file(struct session *session, struct object *object)
{
	struct resolver *resolver = session->options->resolver;
	struct probed_file file = { .object = object };
	int fd = object_descriptor(object);

	vec_for_each(known, &watch_of(session)->files)
		if (known->object == object)
			return;
	if (fstat(fd, &file.status))
		return;
	file.shown = root_shown_path(resolver->arena, fd);
	file.is_leased = fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
	vec_push_in(resolver->arena, &watch_of(session)->files, file);
}

/* Whether a mapping that has been deleted is of what @file, in that process's root, has replaced.
 */
static bool is_older_copy(const struct watch *watch, const struct probed_file *file, int tid,
			  const struct maps_entry *mapping)
{
	size_t length = maps_name_length(mapping->path);
	AUTO_FREE char *path = xasprintf("/proc/%d/root%s", tid, file->shown);
	struct stat status;

	vec_for_each(other, &watch->files)
		if (other->status.st_ino == mapping->inode)
			return false;
	return mapping->path[length] && length == strlen(file->shown) &&
	       starts_with(mapping->path, file->shown) && find_file(path, &status) &&
	       is_same_file(&status, &file->status);
}

struct blind_spots {
	struct text older, recorded; /* lists of process IDs */
	const char *older_path;
};

static void note_process(struct text *list, int pid)
{
	text_printf(list, "%s%d", list->length ? ", " : "", pid);
}

static void examine_process(const struct watch *watch, int pid, struct blind_spots *spots)
{
	int tid = process_live_thread(pid);
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", tid);
	bool is_older = false, is_translated = false, has_probes = false;
	AUTO_TEXT struct text maps = {};
	struct maps_entry mapping;
	struct error ignored;

	file_read(path, &maps, &ignored);
	for (char *rest = maps.bytes; maps_next(&rest, &mapping);) {
		if (!mapping.executable)
			continue;
		is_translated |= streq(mapping.path, RECORDER_CACHE_PATH);
		vec_for_each(file, &watch->files) {
			has_probes |= file->status.st_ino == mapping.inode;
			if (is_older_copy(watch, file, tid, &mapping)) {
				is_older = true;
				spots->older_path = object_path(file->object);
			}
		}
	}
	if (is_older)
		note_process(&spots->older, pid);
	if (is_translated && has_probes && !recorder_ask_to_reread(pid))
		note_process(&spots->recorded, pid);
}

static s64 nanoseconds(struct timespec time)
{
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* When the newest of the files took its name, on the clock of process_entry.start_ns. */
static s64 newest_change(const struct watch *watch)
{
	const s64 clock_error_ns = 20 * 1000 * 1000; /* a file's time is that of the last tick */
	struct timespec wall, boot;
	s64 newest = 0;

	vec_for_each(file, &watch->files)
		newest = MAX(newest, nanoseconds(file->status.st_ctim));
	clock_gettime(CLOCK_REALTIME, &wall);
	clock_gettime(CLOCK_BOOTTIME, &boot);
	return newest - nanoseconds(wall) + nanoseconds(boot) + clock_error_ns;
}

/* The start of a process's program. A child that has only forked runs what its parent did. */
static s64 program_start(const struct map *by_pid, const struct process_entry *process)
{
	for (size_t left = by_pid->count; process && process->is_only_forked && left; left--)
		process = map_get_number(by_pid, process->parent);
	return process ? (s64)process->start_ns : 0;
}

/* Reading the maps of every process is slow, so only those that can be at fault are read. */
static void find_blind_spots(struct session *session, struct blind_spots *spots)
{
	const struct watch *watch = watch_of(session);
	struct process_list processes = {};
	s64 changed = newest_change(watch);
	struct map by_pid = {};
	bool any_recorder = false;

	process_list_all(&processes);
	vec_for_each(process, &processes) {
		any_recorder |= streq(process->name, RECORDER_NAME);
		*map_put_number(&by_pid, process->pid) = process;
	}
	vec_for_each(process, &processes) {
		if ((any_recorder || program_start(&by_pid, process) <= changed) &&
		    process->pid != getpid() &&
		    process_is_probed(session->options->resolver, process->pid,
				      rt_is_descendant(process->pid)))
			examine_process(watch, process->pid, spots);
	}
	map_free(&by_pid);
	vec_free(&processes);
}

static void tell_blind_spots(struct session *session)
{
	struct blind_spots spots = {};

	find_blind_spots(session, &spots);
	if (spots.older.length)
		tell(session,
		     "calls are missed in process %s, which loaded %s before it was replaced\n"
		     "Give -x PID to probe the copy that a process has.",
		     spots.older.bytes, spots.older_path);
	if (spots.recorded.length)
		tell(session,
		     "calls are missed in process %s, which is being recorded\n"
		     "It runs the recorder's copy of its code, and the recorder would not renew "
		     "that.",
		     spots.recorded.bytes);
	text_free(&spots.older);
	text_free(&spots.recorded);
}

void probed_files_watch(struct session *session)
{
	const struct probed_links *links = probed_links(session->options->resolver);

	if (!links->count)
		return;
	loop_watch(&session->loop, signals_bell(SIGIO), answer_writer, session);
	vec_for_each(link, links)
		add_file(session, link->object);
	if (!session->options->child)
		tell_blind_spots(session);
}
