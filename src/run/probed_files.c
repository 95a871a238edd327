/*
 * Watches for the ways in which a probe on a program or library stops seeing its calls: the file is
 * replaced or rewritten, or a process runs another copy of the code. Each is reported as a loss.
 */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "provider/uprobe/process_files.h"
#include "run/signals.h"
#include "run/state.h"
#include "runtime/platform.h"
#include "sys/code_copies.h"
#include "sys/recorder.h"
#include "sys/root.h"

struct probed_file {
	struct object *object;
	struct stat status;
	bool has_uprobes, is_leased, is_replaced, is_dropped;
	bool has_only_callers; /* so a new copy loses nothing: it is probed as it is needed */
};

struct watch {
	VEC(struct probed_file) files;
	size_t link_count; /* that add_link() has seen */
	u64 losses;
};

static struct watch *watch_of(struct session *session)
{
	return session_state(session, watch_of, sizeof(struct watch));
}

PRINTF_LIKE(2, 3) static void report_file(struct session *session, const char *format, ...)
{
	AUTO_TEXT struct text message = FORMAT_ARGUMENTS(format);

	output_flush(&session->output);
	report_loss_to(session->diagnostics, "files", ++watch_of(session)->losses, "%s",
		       message.bytes);
}

/* Detaches the link but keeps its descriptor open, since the session will close that. */
static void drop_link(const struct probed_link *link)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (link->fd >= 0)
		dup3(nothing, link->fd, O_CLOEXEC);
}

/* A uprobe belongs to an offset in an inode, so it would break the code that is written there. */
static void drop_probes(struct session *session, struct probed_file *file)
{
	vec_for_each(link, probed_links(session->options->resolver))
		if (link->object == file->object)
			drop_link(link);
	fcntl(object_descriptor(file->object), F_SETLEASE, F_UNLCK);
	file->is_dropped = true;
	if (!file->has_only_callers)
		report_file(
			session,
			"%s is being overwritten, so its probes are removed and later calls are "
			"missed",
			object_path(file->object));
}

static bool is_being_written(const struct probed_file *file)
{
	int fd = object_descriptor(file->object);
	struct stat status;

	if (file->is_leased)
		return fcntl(fd, F_GETLEASE) != F_RDLCK;
	return fstat(fd, &status) == 0 && file_has_changed(&file->status, &status);
}

static bool is_probed(const struct watch *watch, const struct stat *status)
{
	vec_for_each(file, &watch->files)
		if (is_same_file(&file->status, status))
			return true;
	return false;
}

/* A file that is only deleted has no successor whose calls could be missed. */
static bool has_successor(const struct watch *watch, const struct probed_file *file)
{
	const char *path = object_path(file->object);
	struct stat status;

	return (root_strip(path) || !starts_with(path, "/proc/")) && root_stat(path, &status) &&
	       !is_probed(watch, &status);
}

static struct probed_file *file_of(struct session *session, struct object *object)
{
	struct watch *watch = watch_of(session);
	struct probed_file file = { .object = object };

	vec_for_each(known, &watch->files)
		if (known->object == object)
			return known;
	fstat(object_descriptor(object), &file.status);
	vec_push_in(&session->arena, &watch->files, file);
	return vec_last(&watch->files);
}

/* A lease blocks whoever opens the file to write until the probes are out. NFS may give none. */
static void add_link(struct session *session, const struct probed_link *link)
{
	struct probed_file *file = file_of(session, link->object);

	if (file->is_dropped)
		drop_link(link);
	if (link->fd < 0 || file->has_uprobes)
		return;
	file->has_uprobes = true;
	file->has_only_callers = link->is_in_caller;
	file->is_leased = fcntl(object_descriptor(file->object), F_SETLEASE, F_RDLCK) == 0;
}

static bool is_in_scope(void *resolver, int pid)
{
	return process_is_probed(resolver, pid, rt_is_descendant(pid));
}

static void look_for_copies(struct session *session, bool is_first_look)
{
	CLEANUP(code_copies_free)
	struct code_copies copies = { .is_wanted = is_in_scope,
				      .data = session->options->resolver };

	vec_for_each(file, &watch_of(session)->files)
		if (file->has_uprobes)
			code_copies_add_file(&copies, object_descriptor(file->object),
					     object_path(file->object));
	code_copies_find(&copies);
	if (copies.older.length && is_first_look)
		report_file(
			session,
			"calls are missed in process %s, which loaded %s before it was replaced\n"
			"Give -x PID to probe the copy that a process has.",
			copies.older.bytes, copies.older_name);
	vec_for_each(pid, &copies.recorded)
		if (!recorder_ask_to_reread(*pid))
			report_file(
				session,
				"calls are missed in process %d, which is being recorded\n"
				"It runs the recorder's copy of its code, and the recorder did not "
				"answer.",
				*pid);
}

/* Return probes add links while the session runs. Returns whether there were any. */
static bool take_new_links(struct session *session)
{
	const struct probed_links *links = probed_links(session->options->resolver);
	struct watch *watch = watch_of(session);
	size_t before = watch->link_count;

	while (watch->link_count < links->count)
		add_link(session, &links->items[watch->link_count++]);
	return watch->link_count > before;
}

void probed_files_check(struct session *session)
{
	struct watch *watch = watch_of(session);

	if (take_new_links(session) && session_is_running(session))
		look_for_copies(session, false);
	vec_for_each(file, &watch->files) {
		if (file->has_uprobes && !file->is_dropped && is_being_written(file))
			drop_probes(session, file);
		if (file->is_dropped || file->is_replaced || file->has_only_callers ||
		    !has_successor(watch, file))
			continue;
		file->is_replaced = true;
		report_file(
			session,
			"%s has been replaced, and what the new file does is missed\n"
			"The probes stay in the old one. Start spile again to probe the new one.",
			object_path(file->object));
	}
}

static void on_lease_break(void *session)
{
	signals_consume(SIGIO);
	probed_files_check(session);
}

void probed_files_watch(struct session *session)
{
	if (!probed_links(session->options->resolver)->count)
		return;
	loop_watch(&session->loop, signals_watch(SIGIO), on_lease_break, session);
	take_new_links(session);
	if (!session->options->child)
		look_for_copies(session, true);
}
