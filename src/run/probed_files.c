#include "run/probed_files.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "provider/process_files.h"
#include "run/parts.h"
#include "run/signals.h"
#include "runtime/platform.h"
#include "sys/code_copies.h"
#include "sys/recorder.h"
#include "sys/root.h"

struct probed_file {
	struct object *object;
	struct stat status;
	bool has_uprobes, is_leased, is_replaced, is_dropped;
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
		if (link->object == file->object && link->fd >= 0)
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

/* A file that is only deleted has no successor whose calls could be missed. */
static bool has_successor(const struct watch *watch, const struct probed_file *file)
{
	const char *path = object_path(file->object);
	struct stat status;

	return (root_strip(path) || !starts_with(path, "/proc/")) && root_stat(path, &status) &&
	       !is_probed(watch, &status);
}

void probed_files_review(struct session *session)
{
	struct watch *watch = watch_of(session);

	vec_for_each(file, &watch->files) {
		if (file->has_uprobes && !file->is_dropped && is_being_written(file))
			drop_probes(session, file);
		if (file->is_dropped || file->is_replaced || !has_successor(watch, file))
			continue;
		file->is_replaced = true;
		tell(session,
		     "%s has been replaced, and what the new file does is missed\n"
		     "The probes stay in the old one. Start spile again to probe the new one.",
		     object_path(file->object));
	}
}

static void answer_writer(void *session)
{
	signals_answer(SIGIO);
	probed_files_review(session);
}

static struct probed_file *file_of(struct session *session, struct object *object)
{
	struct watch *watch = watch_of(session);
	struct probed_file file = { .object = object };

	vec_for_each(known, &watch->files)
		if (known->object == object)
			return known;
	fstat(object_descriptor(object), &file.status);
	vec_push_in(session->options->resolver->arena, &watch->files, file);
	return vec_last(&watch->files);
}

/* A lease holds up whoever opens the file to write, until the probes are out. NFS may give none. */
static void add_link(struct session *session, const struct probed_link *link)
{
	struct probed_file *file = file_of(session, link->object);

	if (link->fd < 0 || file->has_uprobes)
		return;
	file->has_uprobes = true;
	file->is_leased = fcntl(object_descriptor(file->object), F_SETLEASE, F_RDLCK) == 0;
}

static bool is_in_scope(void *resolver, int pid)
{
	return process_is_probed(resolver, pid, rt_is_descendant(pid));
}

static void look_for_copies(struct session *session)
{
	CLEANUP(code_copies_free)
	struct code_copies copies = { .is_wanted = is_in_scope, .data = session->options->resolver };

	vec_for_each(file, &watch_of(session)->files)
		if (file->has_uprobes)
			code_copies_add_file(&copies, object_descriptor(file->object),
					     object_path(file->object));
	code_copies_find(&copies);
	if (copies.older.length)
		tell(session,
		     "calls are missed in process %s, which loaded %s before it was replaced\n"
		     "Give -x PID to probe the copy that a process has.",
		     copies.older.bytes, copies.older_name);
	vec_for_each(pid, &copies.recorded)
		if (!recorder_ask_to_reread(*pid))
			tell(session,
			     "calls are missed in process %d, which is being recorded\n"
			     "It runs the recorder's copy of its code, and the recorder did not answer.",
			     *pid);
}

void probed_files_watch(struct session *session)
{
	const struct probed_links *links = probed_links(session->options->resolver);

	if (!links->count)
		return;
	loop_watch(&session->loop, signals_bell(SIGIO), answer_writer, session);
	vec_for_each(link, links)
		add_link(session, link);
	if (!session->options->child)
		look_for_copies(session);
}
