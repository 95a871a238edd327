#include "symbols/tracker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "symbols/jit.h"
#include "symbols/views.h"
#include "sys/process.h"

enum {
	ENDED_KEPT = 256, /* address spaces, however old, for questions at the session's end */
	MAPPING_LIMIT = 8192,
	JIT_RETRY_NS = 10 * 1000 * 1000,
};

#define NS_PER_SECOND 1000000000LL

/* Shared by the address spaces that inherit it. */
struct mapping {
	unsigned users;
	u64 start, end, offset;
	u64 time; /* when it was made, or 0 if before it was first seen */
	u64 inode;
	u64 name; /* a hash of its device, inode and path */
	bool was_sought;
	struct mapped_file *file;
	char path[]; /* empty for anonymous memory */
};

/* What one process had mapped between a fork or an exec and the next exec or its exit. */
struct space {
	struct space *earlier; /* with the same pid */
	int pid;
	u64 began, ended;
	bool may_have_ended; /* though other threads can outlive the first */
	u64 view;
	VEC(struct mapping *) mappings; /* oldest first */
	size_t tidied_count;

	struct jit_map *jit;
	u64 jit_sought;
};

struct tracker {
	struct mapped_files *files;
	struct map spaces;	/* the latest of each pid */
	struct map last_opened; /* files by the .name of their mappings */
	struct views views;
	size_t size;
};

struct tracker *tracker_create(struct mapped_files *files)
{
	struct tracker *tracker = xcalloc(1, sizeof(*tracker));

	tracker->files = files;
	return tracker;
}

static void release(struct tracker *tracker, struct mapping *mapping)
{
	if (--mapping->users)
		return;
	tracker->size--;
	free(mapping);
}

/* Frees a space and those before it. */
static void free_spaces(struct tracker *tracker, struct space *space)
{
	while (space) {
		struct space *earlier = space->earlier;

		vec_for_each(mapping, &space->mappings)
			release(tracker, *mapping);
		vec_free(&space->mappings);
		jit_map_close(space->jit);
		free(space);
		tracker->size--;
		space = earlier;
	}
}

void tracker_destroy(struct tracker *tracker)
{
	if (!tracker)
		return;
	map_for_each(entry, &tracker->spaces)
		free_spaces(tracker, entry->value);
	map_free(&tracker->spaces);
	map_free(&tracker->last_opened);
	views_free(&tracker->views);
	free(tracker);
}

static struct space *begin_space(struct tracker *tracker, int pid, u64 time)
{
	void **latest = map_put_number(&tracker->spaces, pid);
	struct space *space = xmalloc(sizeof(*space));

	*space = (struct space){ .earlier = *latest, .pid = pid, .began = time };
	if (space->earlier && !space->earlier->ended)
		space->earlier->ended = MAX(time, 1);
	tracker->size++;
	return *latest = space;
}

static void add_mapping(struct tracker *tracker, struct space *space,
			const struct process_event *event)
{
	const char *path = event->inode || streq(event->path, "[vdso]") ? event->path : "";
	size_t length = strlen(path) - (ends_with(path, " (deleted)") ? strlen(" (deleted)") : 0);
	struct mapping *mapping = xcalloc(1, sizeof(*mapping) + length + 1);

	mapping->users = 1;
	mapping->start = event->start;
	mapping->end = event->start + event->size;
	mapping->offset = event->inode ? event->offset : 0;
	mapping->time = event->time;
	mapping->inode = event->inode;
	mapping->name = hash_bytes(hash_number(event->device, event->inode), path, length);
	memcpy(mapping->path, path, length);
	vec_push(&space->mappings, mapping);
	tracker->size++;
}

struct scan {
	struct tracker *tracker;
	u64 time;
	struct space *space;
};

static void add_scanned(void *data, const struct process_event *event)
{
	struct scan *scan = data;

	if (!scan->space) {
		scan->space = begin_space(scan->tracker, event->pid, scan->time);
		scan->space->may_have_ended = true;
		views_visit(&scan->tracker->views, event->pid, &scan->space->view);
	}
	add_mapping(scan->tracker, scan->space, event);
}

static struct space *scan_process(struct tracker *tracker, int pid, u64 time)
{
	struct scan scan = { tracker, time, NULL };

	process_events_read_maps(pid, add_scanned, &scan);
	return scan.space;
}

static struct space *latest_space(struct tracker *tracker, int pid)
{
	struct space *space = map_get_number(&tracker->spaces, pid);

	return space ? space : scan_process(tracker, pid, 0);
}

static void scan_if_new(void *tracker, int pid)
{
	latest_space(tracker, pid);
}

void tracker_scan(struct tracker *tracker, int pid)
{
	if (pid < 0)
		process_events_list("/proc", scan_if_new, tracker);
	else
		latest_space(tracker, pid);
}

bool tracker_knows(const struct tracker *tracker, int pid)
{
	return map_get_number(&tracker->spaces, pid) != NULL;
}

static void apply_fork(struct tracker *tracker, const struct process_event *event)
{
	struct space *parent = latest_space(tracker, event->parent);
	struct space *child = begin_space(tracker, event->pid, event->time);

	if (!parent)
		return;
	views_visit(&tracker->views, parent->pid, &parent->view);
	child->view = parent->view;
	vec_for_each(mapping, &parent->mappings) {
		(*mapping)->users++;
		vec_push(&child->mappings, *mapping);
	}
}

/* Any process may have changed unseen, so each starts afresh from /proc. */
static void apply_loss(struct tracker *tracker, u64 time)
{
	VEC(int) pids = {};

	map_for_each(entry, &tracker->spaces) {
		struct space *space = entry->value;

		if (!space->ended)
			vec_push(&pids, space->pid);
		space->may_have_ended = true;
	}
	vec_for_each(pid, &pids)
		scan_process(tracker, *pid, time);
	vec_free(&pids);
}

void tracker_apply(struct tracker *tracker, const struct process_event *event)
{
	struct space *space = map_get_number(&tracker->spaces, event->pid);
	u64 view = space ? space->view : VIEW_OWN;

	switch (event->kind) {
	case PROCESS_MAPPED:
		space = latest_space(tracker, event->pid);
		add_mapping(tracker, space ? space : begin_space(tracker, event->pid, 0), event);
		break;
	case PROCESS_FORKED:
		apply_fork(tracker, event);
		break;
	case PROCESS_EXECUTED:
		views_visit(&tracker->views, event->pid, &view);
		begin_space(tracker, event->pid, event->time)->view = view;
		break;
	case PROCESS_EXITED:
		if (space)
			space->may_have_ended = true;
		break;
	case PROCESS_EVENTS_LOST:
		apply_loss(tracker, event->time);
		break;
	}
}

static s64 wall_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static s64 to_wall_ns(u64 time)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return wall_ns(now) - (s64)(monotonic_ns() - time);
}

struct inode_search {
	u64 address, inode;
};

static void note_inode(void *data, const struct process_event *event)
{
	struct inode_search *search = data;

	if (event->start == search->address)
		search->inode = event->inode;
}

/* On overlayfs, the inode of a mapping can differ from that which stat() reports. */
static u64 inode_when_mapped(int handle)
{
	AUTO_CLOSE int fd = mapped_reopen(handle);
	void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	struct inode_search search = { (uintptr_t)page, 0 };

	if (page == MAP_FAILED)
		return 0;
	process_events_read_maps(getpid(), note_inode, &search);
	munmap(page, 1);
	return search.inode;
}

/* Opens what @handle refers to, if it is the file that was mapped and has not been rewritten. */
static struct mapped_file *open_if_same(struct tracker *tracker, const struct mapping *mapping,
					int handle)
{
	AUTO_CLOSE int owned = handle;
	struct stat status;

	if (owned < 0 || fstat(owned, &status) || !S_ISREG(status.st_mode) ||
	    (status.st_ino != mapping->inode && inode_when_mapped(owned) != mapping->inode))
		return NULL;
	if (mapping->time &&
	    MIN(wall_ns(status.st_mtim), wall_ns(status.st_ctim)) > to_wall_ns(mapping->time))
		return NULL;
	return mapped_open(tracker->files, owned, mapping->path);
}

static struct mapped_file *open_in_view(struct tracker *tracker, const struct mapping *mapping,
					u64 view)
{
	AUTO_CLOSE int root = views_open_root(&tracker->views, view);

	return open_if_same(tracker, mapping, mapped_find_under(root, mapping->path, 0));
}

static struct mapped_file *open_mapping(struct tracker *tracker, const struct space *space,
					const struct mapping *mapping)
{
	AUTO_FREE char *link =
		xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
			  process_live_thread(space->pid), mapping->start, mapping->end);
	struct mapped_file *file = open_if_same(tracker, mapping, open(link, O_PATH | O_CLOEXEC));
	u64 view = space->view;

	if (!file && view != VIEW_OWN) {
		views_visit(&tracker->views, space->pid, &view);
		file = open_in_view(tracker, mapping, view);
	}
	if (!file)
		file = open_in_view(tracker, mapping, VIEW_OWN);
	if (!file)
		return map_get_number(&tracker->last_opened, mapping->name);
	if (tracker->last_opened.count < MAPPED_LIMIT)
		*map_put_number(&tracker->last_opened, mapping->name) = file;
	return file;
}

static struct tracked_region describe(struct tracker *tracker, const struct space *space,
				      struct mapping *mapping)
{
	if (!mapping->was_sought && mapping->path[0])
		mapping->file = mapping->inode ? open_mapping(tracker, space, mapping) :
						 mapped_vdso(tracker->files);
	mapping->was_sought = true;
	return (struct tracked_region){ mapping->start, mapping->end, mapping->offset,
					mapping->path[0] ? mapping->path : NULL, mapping->file };
}

static struct space *space_at(struct tracker *tracker, int pid, u64 time)
{
	struct space *space = latest_space(tracker, pid);

	while (space && space->began > time)
		space = space->earlier;
	return space;
}

static bool find_in(struct tracker *tracker, const struct space *space, u64 time, u64 address,
		    struct tracked_region *region)
{
	u64 low = 0, high = UINT64_MAX; /* what later mappings have left around the address */

	for (size_t i = space->mappings.count; i--;) {
		struct mapping *mapping = space->mappings.items[i];

		if (mapping->time > time)
			continue;
		if (mapping->end <= address) {
			low = MAX(low, mapping->end);
		} else if (mapping->start > address) {
			high = MIN(high, mapping->start);
		} else {
			*region = describe(tracker, space, mapping);
			region->start = MAX(low, mapping->start);
			region->end = MIN(high, mapping->end);
			region->offset += region->start - mapping->start;
			return true;
		}
	}
	return false;
}

bool tracker_find(struct tracker *tracker, int pid, u64 time, u64 address,
		  struct tracked_region *region)
{
	const struct space *space = space_at(tracker, pid, time);

	return space && find_in(tracker, space, time, address, region);
}

bool tracker_find_anywhere(struct tracker *tracker, u64 address, struct tracked_region *region)
{
	struct tracked_region other;
	bool found = false;

	map_for_each(entry, &tracker->spaces) {
		for (const struct space *space = entry->value; space; space = space->earlier) {
			if (!find_in(tracker, space, UINT64_MAX, address, &other))
				continue;
			if (found && (other.file != region->file ||
				      other.start - other.offset != region->start - region->offset))
				return false;
			*region = other;
			found = true;
		}
	}
	return found;
}

void tracker_open_files(struct tracker *tracker, int pid, u64 time)
{
	const struct space *space = space_at(tracker, pid, time);

	for (size_t i = 0; space && i < space->mappings.count; i++)
		describe(tracker, space, space->mappings.items[i]);
}

/* The number by which a process knows itself in its own pid namespace. */
static int innermost_pid(int pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/status", pid);
	AUTO_TEXT struct text text = {};
	struct error ignored;
	char *line =
		file_read(path, &text, &ignored) ? strstr(text_string(&text), "\nNSpid:") : NULL;

	if (!line)
		return pid;
	line[1 + strcspn(line + 1, "\n")] = '\0';
	line = strrchr(line, '\t');
	return line ? (int)strtol(line, NULL, 10) : pid;
}

const struct symbol *tracker_find_jit(struct tracker *tracker, int pid, u64 time, u32 owner,
				      u64 address)
{
	struct space *space = space_at(tracker, pid, time);

	if (!space)
		return NULL;
	if (!space->jit &&
	    (time > space->jit_sought || monotonic_ns() - space->jit_sought > JIT_RETRY_NS)) {
		views_visit(&tracker->views, pid, &space->view);

		AUTO_CLOSE int root = views_open_root(&tracker->views, space->view);

		/* A map that is older than the process was left by another with its number. */
		space->jit_sought = monotonic_ns();
		space->jit = jit_map_open(root, innermost_pid(pid), owner,
					  to_wall_ns(space->began) / NS_PER_SECOND - 1);
	}
	return space->jit ? jit_map_find(space->jit, address) : NULL;
}

static bool is_hidden(const struct space *space, size_t index, u64 time)
{
	const struct mapping *mapping = space->mappings.items[index];

	for (size_t i = index + 1; i < space->mappings.count; i++) {
		const struct mapping *later = space->mappings.items[i];

		if (later->time < time && later->start <= mapping->start &&
		    later->end >= mapping->end)
			return true;
	}
	return false;
}

/*
 * No event tells of unmapping, so mappings go when later ones hide them. Past the limit the oldest
 * after the first few go too; the program and its libraries come first.
 */
static void tidy_mappings(struct tracker *tracker, struct space *space, u64 time)
{
	size_t kept = 0, count = space->mappings.count;

	if (count < 2 * space->tidied_count + 64)
		return;
	for (size_t i = 0; i < count; i++) {
		struct mapping *mapping = space->mappings.items[i];

		if ((kept >= MAPPING_LIMIT / 4 && count - i > MAPPING_LIMIT * 3 / 4) ||
		    is_hidden(space, i, time))
			release(tracker, mapping);
		else
			space->mappings.items[kept++] = mapping;
	}
	space->mappings.count = kept;
	space->tidied_count = MIN(kept, MAPPING_LIMIT);
}

static int compare_times(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

/* Frees the spaces that ended at @time or before. */
static void forget_ended(struct tracker *tracker, u64 time)
{
	VEC(u64) emptied = {};

	map_for_each(entry, &tracker->spaces) {
		struct space *latest = entry->value, **link = &latest;

		while (*link && !((*link)->ended && (*link)->ended <= time))
			link = &(*link)->earlier;
		free_spaces(tracker, *link);
		*link = NULL;
		if (!latest)
			vec_push(&emptied, entry->number);
	}
	vec_for_each(pid, &emptied)
		map_remove_number(&tracker->spaces, *pid);
	vec_free(&emptied);
}

void tracker_expire(struct tracker *tracker, u64 time)
{
	VEC(u64) endings = {};

	map_for_each(entry, &tracker->spaces) {
		struct space *space = entry->value;

		if (space->may_have_ended && !space->ended && kill(space->pid, 0) && errno == ESRCH)
			space->ended = monotonic_ns();
		tidy_mappings(tracker, space, time);
		for (; space; space = space->earlier)
			if (space->ended && space->ended < time)
				vec_push(&endings, space->ended);
	}
	vec_sort(&endings, compare_times);
	if (endings.count > ENDED_KEPT)
		forget_ended(tracker, endings.items[endings.count - ENDED_KEPT - 1]);
	vec_free(&endings);
	views_expire(&tracker->views, time);
}

size_t tracker_size(const struct tracker *tracker)
{
	return tracker->size;
}
