#include "debuginfo/dwarf/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/file.h"

enum {
	SIZE_LIMIT = 1 << 30,
	DAY_SECONDS = 24 * 60 * 60,
	KEPT_DAYS = 30
};

struct cache_header {
	u64 version, checksum;
};

static u64 mix(u64 sum, u64 word)
{
	return ((sum << 23 | sum >> 41) ^ word) * 0x9e3779b97f4a7c15;
}

/* Separate sums let the processor overlap their multiplications. */
static u64 checksum(const u8 *bytes, size_t size)
{
	u64 sums[4] = { size }, words[ARRAY_SIZE(sums)];
	size_t at = 0;

	for (; size - at >= sizeof(words); at += sizeof(words)) {
		memcpy(words, bytes + at, sizeof(words));
		for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
			sums[i] = mix(sums[i], words[i]);
	}
	for (; at < size; at++)
		sums[0] = mix(sums[0], bytes[at]);
	return mix(mix(mix(sums[0], sums[1]), sums[2]), sums[3]);
}

static bool is_ours_alone(int fd, struct stat *status)
{
	return fstat(fd, status) == 0 && status->st_uid == geteuid() &&
	       !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static char *find_base(void)
{
	const char *chosen = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	struct stat status;

	if (chosen && chosen[0] == '/')
		return xstrdup(chosen);
	/* sudo can leave $HOME as it was, and root's files do not belong there. */
	if (home && stat(home, &status) == 0 && status.st_uid == geteuid())
		return xasprintf("%s/.cache", home);
	return xstrdup("/var/cache");
}

static int open_folder(bool creates)
{
	AUTO_FREE char *base = find_base();
	AUTO_FREE char *path = xasprintf("%s/spile", base);
	struct stat status;

	if (creates) {
		mkdir(base, S_IRWXU);
		mkdir(path, S_IRWXU);
	}
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (folder < 0 || is_ours_alone(folder, &status))
		return folder;
	diag_verbose(1, "not using %s, which another user could change", path);
	close(folder);
	return -1;
}

void *cache_load(const char *name, u64 version, size_t *size)
{
	AUTO_CLOSE int folder = open_folder(false);
	AUTO_CLOSE int fd =
		folder < 0 ? -1 :
			     openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct cache_header header;
	struct stat status;

	if (fd < 0 || !is_ours_alone(fd, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size <= (off_t)sizeof(header) || status.st_size > SIZE_LIMIT)
		return NULL;
	*size = status.st_size - sizeof(header);

	u8 *bytes = xmalloc_large(*size);
	const struct iovec parts[] = { { &header, sizeof(header) }, { bytes, *size } };

	if (readv(fd, parts, ARRAY_SIZE(parts)) != status.st_size || header.version != version ||
	    header.checksum != checksum(bytes, *size)) {
		diag_verbose(1, "the cached %s is stale or damaged", name);
		free(bytes);
		return NULL;
	}
	if (time(NULL) - status.st_mtime > DAY_SECONDS)
		futimens(fd, NULL);
	return bytes;
}

static void remove_unused(int folder)
{
	int copy = fcntl(folder, F_DUPFD_CLOEXEC, 0);
	DIR *listing = copy < 0 ? NULL : fdopendir(copy);
	struct stat status;

	if (!listing) {
		close_descriptor(&copy);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(status.st_mode) &&
		    time(NULL) - status.st_mtime > (time_t)KEPT_DAYS * DAY_SECONDS)
			unlinkat(folder, entry->d_name, 0);
	}
	closedir(listing);
}

void cache_store(const char *name, u64 version, const void *bytes, size_t size)
{
	AUTO_CLOSE int folder = open_folder(true);
	AUTO_FREE char *draft = xasprintf("%s.%d.%" PRIu64, name, getpid(), monotonic_ns());
	AUTO_CLOSE int fd = folder < 0 ?
				    -1 :
				    openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
					   S_IRUSR | S_IWUSR);
	const struct cache_header header = { version, checksum(bytes, size) };

	if (fd < 0)
		return;
	if (!file_write_all(fd, &header, sizeof(header)) || !file_write_all(fd, bytes, size) ||
	    renameat(folder, draft, folder, name)) {
		diag_verbose(1, "cannot cache %s: %s", name, strerror(errno));
		unlinkat(folder, draft, 0);
	}
	remove_unused(folder);
}
