#include "sys/trust.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
	LINK_LIMIT = 40 /* the kernel's */
};

/* $SUDO_UID or $SUDO_GID; or -1, which chown() takes for no change. */
static id_t sudo_id(const char *variable)
{
	const char *text = geteuid() ? NULL : getenv(variable);
	char *end;
	u64 id = text ? strtoull(text, &end, 10) : 0;

	return text && *text && !*end && id < UINT32_MAX ? (id_t)id : (id_t)-1;
}

/* In a user namespace, the real root is whoever seems to own "/". */
static bool has_trusted_owner(const struct stat *status)
{
	uid_t owner = status->st_uid;
	struct stat root;

	return !owner || owner == geteuid() || owner == sudo_id("SUDO_UID") ||
	       (stat("/", &root) == 0 && owner == root.st_uid);
}

bool trust_may_be_planted(int folder, const struct stat *status)
{
	struct stat parent;

	if (has_trusted_owner(status) && status->st_nlink <= 1)
		return false;
	return fstat(folder, &parent) || !has_trusted_owner(&parent) ||
	       parent.st_mode & (S_IWGRP | S_IWOTH);
}

/* A failure is ignored: some file systems have no owners, or do not let root change them. */
void trust_hand_over(int fd)
{
	if (fchownat(fd, "", sudo_id("SUDO_UID"), sudo_id("SUDO_GID"), AT_EMPTY_PATH))
		errno = 0;
}

struct walk {
	struct trusted_path *at;
	int root;   /* where an absolute link begins */
	char *path; /* with the links so far expanded */
	const char *rest;
	int links;
};

static bool enter(struct walk *walk, int from, const char *name, int flags)
{
	int folder = openat(from, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (folder < 0)
		return false;
	close_descriptor(&walk->at->folder);
	walk->at->folder = folder;
	return true;
}

static bool is_in_proc(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* What these links lead to may have no name, so only the kernel can follow them. */
static bool follow_in_proc(struct walk *walk)
{
	struct trusted_path *at = walk->at;

	at->is_handle = !*walk->rest;
	if (at->is_handle)
		return true;
	if (!enter(walk, at->folder, at->name, 0))
		return false;
	/* A container's absolute links mean the container's files. */
	return !streq(at->name, "root") || dup3(at->folder, walk->root, O_CLOEXEC) >= 0;
}

static bool follow(struct walk *walk, int link)
{
	char target[PATH_MAX] = "";

	errno = ELOOP;
	if (++walk->links > LINK_LIMIT || readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return false;

	char *path = xasprintf("%s%s", target, walk->rest);

	free(walk->path);
	walk->rest = walk->path = path;
	return *path != '/' || enter(walk, walk->root, ".", 0);
}

static bool take_name(struct walk *walk)
{
	const char *name = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(name, "/");

	errno = length ? ENAMETOOLONG : *walk->rest ? EISDIR : ENOENT;
	walk->rest = name + length;
	snprintf(walk->at->name, sizeof(walk->at->name), "%.*s", (int)length, name);
	return length && length <= NAME_MAX;
}

/* A link is checked and read through one descriptor, so it cannot be swapped in between. */
static bool walk_on(struct walk *walk, const char *path, struct error *error)
{
	struct trusted_path *at = walk->at;

	while (take_name(walk)) {
		AUTO_CLOSE int entry =
			openat(at->folder, at->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;

		if (entry < 0 && errno == ENOENT && !*walk->rest)
			return true;
		if (entry < 0 || fstat(entry, &status))
			break;
		if (!S_ISLNK(status.st_mode) && !*walk->rest)
			return true;
		if (S_ISLNK(status.st_mode) &&
		    (!has_trusted_owner(&status) || trust_may_be_planted(at->folder, &status)))
			return fail(error, "will not write %s: %s is another user's symbolic link",
				    path, at->name);
		if (!(!S_ISLNK(status.st_mode) ? enter(walk, entry, ".", 0) :
		      is_in_proc(entry)	       ? follow_in_proc(walk) :
						 follow(walk, entry)))
			break;
		if (at->is_handle)
			return true;
	}
	return fail_errno(error, "cannot write %s", path);
}

bool trust_walk(const char *path, struct trusted_path *found, struct error *error)
{
	const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
	AUTO_CLOSE int root = open("/", flags);
	struct walk walk = { found, root, .rest = path };

	*found = (struct trusted_path){ .folder = open(*path == '/' ? "/" : ".", flags) };

	bool is_found = found->folder >= 0 ? walk_on(&walk, path, error) :
					     fail_errno(error, "cannot write %s", path);

	free(walk.path);
	return is_found;
}
