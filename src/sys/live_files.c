#include "sys/live_files.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/file.h"

enum {
	CHUNK_SIZE = 4096,
	CHUNKS_AT_ONCE = 16 /* a FIFO's capacity; one busy writer must not starve the loop */
};

/* The current inode of a file, or an earlier one that a writer still has open. */
struct inode {
	struct live_file file;
	int fd;
	struct text line; /* the unfinished line from the last chunk */
};

struct live_files {
	struct arena arena;
	struct loop *loop;
	const char *path;
	int folder, changes;
	VEC(struct inode *) named, written;
	struct sigaction old_action;
};

/* The kernel sends SIGIO when a leased file is opened. The handler writes to this eventfd. */
static int wakeup = -1;

static void wake_loop(int number UNUSED)
{
	int code = errno;

	eventfd_write(wakeup, 1);
	errno = code;
}

static void make_parents(int base, const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	for (char *slash = copy; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdirat(base, copy, 0755);
		*slash = '/';
	}
}

/* Puts a new inode under the file's name, without a moment in which there is none. */
static int renew(struct live_files *files, const struct live_file *file, struct error *error)
{
	static const char draft[] = ".draft";

	unlinkat(files->folder, draft, 0);

	int fd = mknodat(files->folder, draft, (file->read ? S_IFREG : S_IFIFO) | 0600, 0) ?
			 -1 :
			 openat(files->folder, draft, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);

	if (fd >= 0 && (!file->read || !fcntl(fd, F_SETLEASE, F_WRLCK)) &&
	    !fchmod(fd, file->mode) && !renameat(files->folder, draft, files->folder, file->path))
		return fd;
	error_set(error, errno, "cannot make %s/%s", files->path, file->path);
	if (error->code == EINVAL)
		error_append(error, "\nit needs a local file system, and fs.leases-enable=1");
	unlinkat(files->folder, draft, 0);
	close_descriptor(&fd);
	return -1;
}

static void end_line(struct inode *inode)
{
	if (inode->line.length && inode->file.write)
		inode->file.write(inode->file.data, inode->line.bytes);
	text_truncate(&inode->line, 0);
}

/* Passes what has been written to the callback. Returns false if there is more. */
static bool take_written(struct inode *inode)
{
	char chunk[CHUNK_SIZE];

	for (int i = 0; i < CHUNKS_AT_ONCE; i++) {
		ssize_t count = read(inode->fd, chunk, sizeof(chunk));

		for (ssize_t at = 0; at < count; at++) {
			if (chunk[at] && inode->line.length < CHUNK_SIZE * CHUNKS_AT_ONCE)
				text_add_char(&inode->line, chunk[at]);
			if (chunk[at] == '\n')
				end_line(inode);
		}
		if (count < (ssize_t)sizeof(chunk)) {
			end_line(inode);
			return true;
		}
	}
	return false;
}

static void free_inode(struct inode *inode)
{
	close(inode->fd);
	text_free(&inode->line);
	free(inode);
}

static void take_all_written(struct live_files *files)
{
	char events[CHUNK_SIZE];
	size_t kept = 0;

	while (read(files->changes, events, sizeof(events)) > 0)
		continue;
	vec_for_each(inode, &files->named) {
		if (!(*inode)->file.read)
			take_written(*inode);
	}
	vec_for_each(inode, &files->written) {
		/* A write lease can be taken only once everyone else has closed the file. */
		bool is_left = !fcntl((*inode)->fd, F_SETLEASE, F_WRLCK);
		bool is_taken = take_written(*inode);

		if (!is_taken)
			eventfd_write(wakeup, 1);
		if (is_left && is_taken)
			free_inode(*inode);
		else
			files->written.items[kept++] = *inode;
	}
	files->written.count = kept;
}

static void admit_reader(struct live_files *files, const struct live_file *file, int fd)
{
	AUTO_TEXT struct text contents = {};

	file->read(file->data, &contents);
	if (!file_write_all(fd, contents.bytes, contents.length))
		report_warning("a reader of %s/%s did not get all of it: %s", files->path,
			       file->path, strerror(errno));
	fcntl(fd, F_SETLEASE, F_UNLCK);
	close(fd);
}

static void admit_writer(struct live_files *files, const struct live_file *file, int fd)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	struct inode *inode = xcalloc(1, sizeof(*inode));

	*inode = (struct inode){ *file, .fd = fd };
	vec_push_in(&files->arena, &files->written, inode);
	if (!file->write)
		report_warning("%s/%s is only for reading", files->path, file->path);
	else if (inotify_add_watch(files->changes, path, IN_MODIFY | IN_CLOSE_WRITE) < 0)
		report_warning("what is written to %s/%s may be late: inotify: %s", files->path,
			       file->path, strerror(errno));
	fcntl(fd, F_SETLEASE, F_UNLCK);
}

/* Writes come first, so that a reader sees the effect of all that ended before it began. */
static void serve(void *data)
{
	struct live_files *files = data;
	eventfd_t wakeups;
	struct error error;

	eventfd_read(wakeup, &wakeups);
	take_all_written(files);
	vec_for_each(each, &files->named) {
		struct inode *inode = *each;
		int old = inode->fd;

		if (!inode->file.read || old < 0 || fcntl(old, F_GETLEASE) == F_WRLCK)
			continue;
		if ((inode->fd = renew(files, &inode->file, &error)) < 0) {
			report_warning("%s", error.text);
			unlinkat(files->folder, inode->file.path, 0);
		}
		take_all_written(files);
		(fcntl(old, F_GETLEASE) == F_RDLCK ? admit_reader :
						     admit_writer)(files, &inode->file, old);
	}
}

static int claim_folder(const char *path, struct error *error)
{
	struct stat status;

	make_parents(AT_FDCWD, path);

	int fd = mkdir(path, 0755) && errno != EEXIST ?
			 -1 :
			 open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status))
		error_set(error, errno, "cannot make the folder %s", path);
	else if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
		error_set(error, 0, "other users can change the folder %s", path);
	else if (flock(fd, LOCK_EX | LOCK_NB))
		error_set(error, 0, "another session has the folder %s\nname this one with -m",
			  path);
	else
		return fd;
	close_descriptor(&fd);
	return -1;
}

struct live_files *live_files_open(const char *folder, struct loop *loop, struct error *error)
{
	int fd = claim_folder(folder, error);

	if (fd < 0)
		return NULL;
	struct live_files *files = xcalloc(1, sizeof(*files));

	files->loop = loop;
	files->path = arena_strdup(&files->arena, folder);
	files->folder = fd;
	files->changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	wakeup = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	sigaction(SIGIO, &(struct sigaction){ .sa_handler = wake_loop, .sa_flags = SA_RESTART },
		  &files->old_action);
	if (files->changes < 0 || wakeup < 0) {
		error_set(error, errno, "cannot watch the files in %s", folder);
		live_files_close(files);
		return NULL;
	}
	loop_watch(loop, wakeup, serve, files);
	loop_watch(loop, files->changes, serve, files);
	return files;
}

bool live_files_add(struct live_files *files, const struct live_file *file, struct error *error)
{
	make_parents(files->folder, file->path);

	int fd = renew(files, file, error);

	if (fd < 0)
		return false;
	struct inode *inode = xcalloc(1, sizeof(*inode));

	*inode = (struct inode){ *file, .fd = fd };
	vec_push_in(&files->arena, &files->named, inode);
	if (!file->read)
		loop_watch(files->loop, fd, serve, files);
	return true;
}

void live_files_close(struct live_files *files)
{
	vec_for_each(inode, &files->named) {
		char *path = arena_strdup(&files->arena, (*inode)->file.path);

		unlinkat(files->folder, path, 0);
		for (char *slash; (slash = strrchr(path, '/'));) {
			*slash = '\0';
			unlinkat(files->folder, path, AT_REMOVEDIR);
		}
		free_inode(*inode);
	}
	vec_for_each(inode, &files->written)
		free_inode(*inode);
	rmdir(files->path);
	sigaction(SIGIO, &files->old_action, NULL);
	close_descriptor(&wakeup);
	close_descriptor(&files->changes);
	close(files->folder);
	arena_free(&files->arena);
	free(files);
}
