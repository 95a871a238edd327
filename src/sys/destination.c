#include "sys/destination.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/inputs.h"
#include "sys/root.h"

enum {
	PRIVATE_MODE = S_IRUSR | S_IWUSR,
	STEM_LIMIT = NAME_MAX - 32, /* leaves room for a suffix */
};

static bool cannot_write(const struct destination *destination, struct error *error)
{
	return fail_errno(error, "cannot write %s", destination->path);
}

static bool look_at(const struct trusted_path *place, const char *name, struct stat *status)
{
	return fstatat(place->folder, name, status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* NAME.SUFFIX, with a number if that is taken. */
static char *name_beside(const struct trusted_path *place, const char *suffix)
{
	char *name = xasprintf("%.*s.%s", STEM_LIMIT, place->name, suffix);
	struct stat status;

	for (unsigned number = 2; look_at(place, name, &status); number++) {
		free(name);
		name = xasprintf("%.*s.%s-%u", STEM_LIMIT, place->name, suffix, number);
	}
	return name;
}

static bool move(const struct trusted_path *place, const char *from, const char *to)
{
	return renameat(place->folder, from, place->folder, to) == 0;
}

static bool is_no_input(const struct destination *destination, const struct stat *status,
			struct error *error)
{
	return !inputs_include(status) ||
	       fail(error, "%s is an input, and would be overwritten", destination->path);
}

static bool reopen(struct destination *destination, int handle, int flags, struct error *error)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", handle);

	destination->fd = open(link, O_WRONLY | O_NOCTTY | O_CLOEXEC | flags);
	return destination->fd >= 0 || cannot_write(destination, error);
}

/* A descriptor of spile's own is duplicated, not reopened: it may be a socket or a shared log. */
static bool open_handle(struct destination *destination, int handle, struct error *error)
{
	const struct trusted_path *place = &destination->place;
	struct stat folder, own;

	if (fstat(place->folder, &folder) || stat("/proc/self/fd", &own) ||
	    !is_same_file(&folder, &own))
		return reopen(destination, handle, O_APPEND, error);
	destination->fd = fcntl((int)strtol(place->name, NULL, 10), F_DUPFD_CLOEXEC, 0);
	return destination->fd >= 0 || cannot_write(destination, error);
}

/* An O_TMPFILE leaves nothing behind if spile is killed, but NFS and others do not support it. */
static bool create_draft(struct destination *destination, struct error *error)
{
	const struct trusted_path *place = &destination->place;

	destination->fd =
		openat(place->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
	if (destination->fd < 0 && errno == EOPNOTSUPP) {
		AUTO_FREE char *name = name_beside(place, "draft");

		destination->fd = openat(place->folder, name,
					 O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
		destination->draft = destination->fd < 0 ? NULL : xstrdup(name);
	}
	return destination->fd >= 0 || cannot_write(destination, error);
}

/* False for a mount point, such as a file mounted into a container, or if the folder forbids it. */
static bool can_replace(const struct trusted_path *place, int handle, const struct stat *status)
{
	bool is_ours = !geteuid() || geteuid() == status->st_uid;
	struct statx file;
	struct stat folder;

	if (statx(handle, "", AT_EMPTY_PATH, 0, &file) == 0 &&
	    file.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return false;
	/* A file that root has made for others to write must stay root's. */
	if (!is_ours && !trust_may_be_planted(place->folder, status))
		return false;
	return faccessat(place->folder, ".", W_OK, AT_EACCESS) == 0 &&
	       fstat(place->folder, &folder) == 0 &&
	       (is_ours || !(folder.st_mode & S_ISVTX) || geteuid() == folder.st_uid);
}

static bool refuse_planted(const struct destination *destination, struct error *error)
{
	return fail(error, "will not write %s: another user may have put it there",
		    destination->path);
}

/* An empty file is written in place, since whoever made it for spile may still have it open. */
static bool open_over(struct destination *destination, int handle, const struct stat *status,
		      struct error *error)
{
	bool is_planted = trust_may_be_planted(destination->place.folder, status);
	bool is_replaceable = can_replace(&destination->place, handle, status);
	bool is_secret = destination->flags & DESTINATION_SECRET;

	if (is_planted && !is_replaceable)
		return refuse_planted(destination, error);
	if (!is_replaceable || (!status->st_size && !is_planted && !is_secret)) {
		destination->is_in_place = true;
		return reopen(destination, handle, 0, error);
	}
	if (!is_planted && faccessat(destination->place.folder, destination->place.name, W_OK,
				     AT_EACCESS | AT_SYMLINK_NOFOLLOW))
		return cannot_write(destination, error);
	if (!create_draft(destination, error))
		return false;
	/* The new file keeps the owner and permissions that the user chose for the old one. */
	if (!is_planted && !is_secret && !fchown(destination->fd, status->st_uid, status->st_gid))
		fchmod(destination->fd, status->st_mode & ACCESSPERMS);
	else
		trust_hand_over(destination->fd);
	return true;
}

static bool open_place(struct destination *destination, struct error *error)
{
	const struct trusted_path *place = &destination->place;
	AUTO_CLOSE int handle = openat(place->folder, place->name,
				       O_PATH | O_CLOEXEC | (place->is_handle ? 0 : O_NOFOLLOW));
	struct stat status;

	if (handle < 0 && errno == ENOENT && !place->is_handle) {
		if (!create_draft(destination, error))
			return false;
		trust_hand_over(destination->fd);
		return true;
	}
	if (handle < 0 || fstat(handle, &status))
		return cannot_write(destination, error);
	if (destination->flags & DESTINATION_NEW) {
		errno = EEXIST;
		return cannot_write(destination, error);
	}
	if (!is_no_input(destination, &status, error))
		return false;
	if (S_ISREG(status.st_mode) && !place->is_handle)
		return open_over(destination, handle, &status, error);
	destination->is_stream = true;
	if (place->is_handle)
		return open_handle(destination, handle, error);
	if (!S_ISDIR(status.st_mode) && trust_may_be_planted(place->folder, &status))
		return refuse_planted(destination, error);
	return reopen(destination, handle, 0, error);
}

static void do_nothing(int signal UNUSED)
{
}

/* Makes a write past `ulimit -f` fail with an error. Unlike SIG_IGN, a handler is not inherited. */
static void survive_size_limit(void)
{
	struct sigaction old;

	if (sigaction(SIGXFSZ, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
		signal(SIGXFSZ, do_nothing);
}

static void release(struct destination *destination)
{
	int code = errno;

	if (destination->draft)
		unlinkat(destination->place.folder, destination->draft, 0);
	close_descriptor(&destination->fd);
	close_descriptor(&destination->place.folder);
	free(destination->path);
	free(destination->draft);
	free(destination->earlier);
	*destination = (struct destination){};
	errno = code;
}

bool destination_open(struct destination *destination, const char *path, unsigned flags,
		      struct error *error)
{
	*destination = (struct destination){ .path = xstrdup(path), .fd = -1, .flags = flags };
	inputs_add_path("/proc/self/exe");
	survive_size_limit();
	if (trust_walk(path, &destination->place, error) && open_place(destination, error))
		return true;
	release(destination);
	return false;
}

static bool empty_in_place(struct destination *destination, struct error *error)
{
	struct stat status;

	if (fstat(destination->fd, &status) == 0 && !is_no_input(destination, &status, error))
		return false;
	if ((destination->flags & DESTINATION_SECRET && fchmod(destination->fd, PRIVATE_MODE)) ||
	    ftruncate(destination->fd, 0))
		return cannot_write(destination, error);
	return true;
}

static bool name_draft(struct destination *destination)
{
	if (destination->draft)
		return true;

	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", destination->fd);
	AUTO_FREE char *name = name_beside(&destination->place, "draft");

	if (linkat(AT_FDCWD, link, destination->place.folder, name, AT_SYMLINK_FOLLOW))
		return false;
	destination->draft = xstrdup(name);
	return true;
}

/* Inputs are looked for again, since spile may have read more since the file was opened. */
static bool take_name(struct destination *destination, bool is_whole, struct error *error)
{
	const struct trusted_path *place = &destination->place;
	struct stat status;
	bool is_taken = look_at(place, place->name, &status);

	if (is_taken && !is_no_input(destination, &status, error))
		return false;
	if (!name_draft(destination))
		return cannot_write(destination, error);
	if (is_taken && !is_whole && S_ISREG(status.st_mode)) {
		AUTO_FREE char *name = name_beside(place, "earlier");

		if (!move(place, place->name, name))
			return cannot_write(destination, error);
		destination->earlier = xstrdup(name);
	}
	if (!move(place, destination->draft, place->name))
		return cannot_write(destination, error);
	free(destination->draft);
	destination->draft = NULL;
	return true;
}

static bool publish(struct destination *destination, bool is_whole, struct error *error)
{
	if (!destination->is_published && !destination->is_stream)
		destination->is_published = destination->is_in_place ?
						    empty_in_place(destination, error) :
						    take_name(destination, is_whole, error);
	return destination->is_published || destination->is_stream;
}

bool destination_publish(struct destination *destination, struct error *error)
{
	return publish(destination, false, error);
}

bool destination_prepare(struct destination *destination, struct error *error)
{
	return !destination->is_in_place || publish(destination, false, error);
}

/* NFS reports a failed write only when a descriptor is closed. */
static bool is_written(const struct destination *destination, struct error *error)
{
	int copy = dup(destination->fd);

	return copy < 0 || close(copy) == 0 || cannot_write(destination, error);
}

bool destination_finish(struct destination *destination, struct error *error)
{
	if (!is_written(destination, error) || !publish(destination, true, error)) {
		destination_abandon(destination);
		return false;
	}
	if (destination->earlier)
		unlinkat(destination->place.folder, destination->earlier, 0);
	release(destination);
	return true;
}

static void restore_earlier(struct destination *destination)
{
	const struct trusted_path *place = &destination->place;
	AUTO_FREE char *partial = name_beside(place, "partial");
	struct stat status;
	bool has_part =
		fstat(destination->fd, &status) == 0 && status.st_size && destination->is_published;

	if ((has_part && !move(place, place->name, partial)) ||
	    !move(place, destination->earlier, place->name))
		report_warning("the earlier %s is kept beside it, as %s", destination->path,
			       destination->earlier);
	else if (has_part)
		report_warning("%s is left as it was, and what was written is beside it, in %s",
			       destination->path, partial);
}

void destination_abandon(struct destination *destination)
{
	if (destination->earlier)
		restore_earlier(destination);
	if (destination->path)
		release(destination);
}

void destination_remove(const char *path)
{
	struct trusted_path place;
	struct stat status;

	if (trust_walk(path, &place, IGNORE_ERROR) && look_at(&place, place.name, &status) &&
	    S_ISREG(status.st_mode))
		unlinkat(place.folder, place.name, 0);
	close_descriptor(&place.folder);
}

bool destination_make_folder(const char *path, struct error *error)
{
	AUTO_FREE char *bare = xstrdup(path);
	struct trusted_path place;

	for (size_t length = strlen(bare); length > 1 && bare[length - 1] == '/';)
		bare[--length] = '\0';

	bool is_found = trust_walk(bare, &place, error);
	AUTO_CLOSE int parent = place.folder;

	if (!is_found)
		return false;
	if (mkdirat(parent, place.name, S_IRWXU))
		return errno == EEXIST || fail_errno(error, "cannot make the folder %s", path);

	AUTO_CLOSE int folder =
		openat(parent, place.name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	trust_hand_over(folder);
	return true;
}
