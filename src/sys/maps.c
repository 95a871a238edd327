#include "sys/maps.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "sys/root.h"

enum {
	LOWEST_ADDRESS = 64 << 10 /* that any process may map */
};

bool maps_read(int tid, struct text *text, struct error *error)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", tid);

	return file_read(path, text, error);
}

static bool parse_line(char *line, struct maps_entry *entry)
{
	unsigned major;

	entry->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	entry->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 5) < 5)
		return false;
	entry->readable = line[1] == 'r';
	entry->writable = line[2] == 'w';
	entry->executable = line[3] == 'x';
	entry->shared = line[4] == 's';
	entry->offset = strtoull(line + 5, &line, 16);
	major = strtoul(line, &line, 16);
	entry->device = makedev(major, strtoul(line + (*line == ':'), &line, 16));
	entry->inode = strtoull(line, &line, 10);
	entry->path = line + strspn(line, " ");
	return true;
}

bool maps_next(char **rest, struct maps_entry *entry)
{
	while (*rest)
		if (parse_line(strsep(rest, "\n"), entry))
			return true;
	return false;
}

size_t maps_name_length(const char *path)
{
	static const char mark[] = " (deleted)";

	return strlen(path) - (ends_with(path, mark) ? strlen(mark) : 0);
}

/* On overlayfs, maps can show another inode number than stat(). Mapping the file tells which. */
static u64 inode_when_mapped(int handle)
{
	AUTO_CLOSE int fd = file_reopen(handle);
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	AUTO_TEXT struct text maps = {};
	struct maps_entry entry;

	if (page == MAP_FAILED)
		return 0;
	file_read("/proc/thread-self/maps", &maps, IGNORE_ERROR);
	munmap(page, 1);
	for (char *rest = maps.bytes; maps_next(&rest, &entry);)
		if (entry.start == (uintptr_t)page)
			return entry.inode;
	return 0;
}

/* Returns @handle if it is the mapped file, and otherwise closes it. */
static int keep_if_mapped(int handle, const struct maps_entry *entry, struct stat *status)
{
	struct stat found;

	if (handle >= 0 && fstat(handle, &found) == 0 && S_ISREG(found.st_mode) &&
	    (found.st_ino == entry->inode ||
	     (entry->inode && inode_when_mapped(handle) == entry->inode))) {
		*status = found;
		return handle;
	}
	close_descriptor(&handle);
	return -1;
}

static char *link_of(int tid, const struct maps_entry *entry)
{
	return xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, entry->start, entry->end);
}

int maps_open_link(int tid, const struct maps_entry *entry, struct stat *status)
{
	AUTO_FREE char *link = link_of(tid, entry);

	return keep_if_mapped(open(link, O_PATH | O_CLOEXEC), entry, status);
}

int maps_open_under(int root, const struct maps_entry *entry, struct stat *status)
{
	return keep_if_mapped(root_open_under(root, entry->path, O_PATH | O_CLOEXEC), entry,
			      status);
}

/* On success, *@path is the path that worked. The caller frees it in either case. */
static int find_file(int tid, const struct maps_entry *entry, struct stat *status, char **path)
{
	AUTO_FREE char *thread_root = xasprintf("/proc/%d/root", tid);
	const char *roots[] = { thread_root, "" };
	int handle = maps_open_link(tid, entry, status);

	*path = link_of(tid, entry);
	for (size_t i = 0; i < ARRAY_SIZE(roots) && handle < 0; i++) {
		AUTO_CLOSE int root = open(*roots[i] ? roots[i] : "/", O_PATH | O_CLOEXEC);

		free(*path);
		*path = xasprintf("%s%s", roots[i], entry->path);
		handle = maps_open_under(root, entry, status);
	}
	return handle;
}

int maps_open(int tid, const struct maps_entry *entry, struct stat *status)
{
	AUTO_FREE char *path = NULL;

	return find_file(tid, entry, status, &path);
}

const char *maps_locate(struct arena *arena, int tid, const struct maps_entry *entry)
{
	AUTO_FREE char *path = NULL;
	struct stat status;
	AUTO_CLOSE int handle = find_file(tid, entry, &status, &path);

	return handle < 0 ? NULL : arena_strdup(arena, path);
}

/*
 * The closest free place below the code is best. Above it the heap or the stack may want to grow,
 * so there it takes the end of a gap that is farthest from them.
 */
u64 maps_find_room(int tid, struct range code, u64 distance, u64 size)
{
	u64 page = getpagesize(), free_from = LOWEST_ADDRESS, below = 0, above = 0;
	u64 lowest = ROUND_UP(code.end - MIN(code.end, distance - page), page);
	u64 highest = (code.start + distance - page) / page * page;
	AUTO_TEXT struct text text = {};
	struct maps_entry mapping;

	maps_read(tid, &text, IGNORE_ERROR);
	for (char *rest = text.bytes; rest && maps_next(&rest, &mapping);) {
		u64 start = MAX(free_from, lowest), end = MIN(mapping.start, highest);
		bool is_stack = streq(mapping.path, "[stack]");

		free_from = MAX(free_from, mapping.end);
		if (start + size > end || (s64)mapping.start < 0)
			continue;
		if (end <= code.start && !is_stack)
			below = end - size;
		else if (!above)
			above = is_stack ? start : end - size;
	}
	return below ?: above;
}
