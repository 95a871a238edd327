#include "symbols/tracker.h"

#include <signal.h>

#include "base/duration.h"
#include "base/search.h"
#include "symbols/jit.h"
#include "symbols/moved.h"
#include "symbols/saved_roots.h"
#include "sys/maps.h"
#include "sys/process.h"

enum {
	ENDED_KEPT = 256, /* address spaces, however old, for questions at the session's end */
	MAPPING_LIMIT = 8192,
	MOVED_TRIES = 16,
	JIT_RETRY_NS = 10 * 1000 * 1000,
};

#define NS_PER_SECOND 1000000000LL

/* Shared by the address spaces that inherit it. */
struct mapping {
	unsigned users;
	u64 start, end, offset;
	u64 time; /* when it was made, or 0 if before it was first seen */
	u64 inode;
	u64 name; /* a hash of its device, inode, offset and path */
	bool was_sought;
	u8 tries; /* to find it moved */
	struct mapped_file *file;
	char path[]; /* empty for anonymous memory */
};

/* What one process had mapped between a fork or an exec and the next exec or its exit. */
struct tracked_space {
	struct tracked_space *earlier; /* with the same pid */
	int pid;
	u64 began, ended;
	bool may_have_ended; /* though other threads can outlive the first */
	u64 root_id;
	VEC(struct mapping *) mappings; /* oldest first */
	size_t tidied_count;

	struct jit_map *jit;
	u64 jit_sought;
	int own_pid; /* in its own namespace; 0 until its map is first sought */
	u32 jit_advice;
};

struct tracker {
	struct mapped_files *files;
	struct map spaces;	/* the latest of each pid */
	struct map last_opened; /* files by the .name of their mappings */
	struct saved_roots roots;
	size_t size;
	u32 jit_advice;		 /* of the spaces that have been freed */
	tracker_visitor *mapped; /* or NULL */
	void *data;
};

struct tracker *tracker_create(struct mapped_files *files)
{
	struct tracker *tracker = xcalloc(1, sizeof(*tracker));

	tracker->files = files;
	return tracker;
}

void tracker_watch(struct tracker *tracker, tracker_visitor *mapped, void *data)
{
	tracker->mapped = mapped;
	tracker->data = data;
}

static void release(struct tracker *tracker, struct mapping *mapping)
{
	if (--mapping->users)
		return;
	tracker->size--;
	free(mapping);
}

/* Frees a space and those before it. */
static void free_spaces(struct tracker *tracker, struct tracked_space *space)
{
	while (space) {
		struct tracked_space *earlier = space->earlier;

		vec_for_each(mapping, &space->mappings)
			release(tracker, *mapping);
		vec_free(&space->mappings);
		tracker->jit_advice |= space->jit ? 0 : space->jit_advice;
		jit_map_close(space->jit);
		free(space);
		tracker->size--;
		space = earlier;
	}
}

void tracker_destroy(struct tracker *tracker)
{
	map_for_each(entry, &tracker->spaces)
		free_spaces(tracker, entry->value);
	map_free(&tracker->spaces);
	map_free(&tracker->last_opened);
	saved_roots_free(&tracker->roots);
	free(tracker);
}

static struct tracked_space *begin_space(struct tracker *tracker, int pid, u64 time)
{
	void **latest = map_put_number(&tracker->spaces, pid);
	struct tracked_space *space = xmalloc(sizeof(*space));

	*space = (struct tracked_space){ .earlier = *latest, .pid = pid, .began = time };
	if (space->earlier && !space->earlier->ended)
		space->earlier->ended = MAX(time, 1);
	tracker->size++;
	return *latest = space;
}

static void add_mapping(struct tracker *tracker, struct tracked_space *space,
			const struct maps_entry *entry, u64 time)
{
	const char *path = entry->inode || streq(entry->path, "[vdso]") ? entry->path : "";
	size_t length = maps_name_length(path);
	struct mapping *mapping = xcalloc(1, sizeof(*mapping) + length + 1);

	mapping->users = 1;
	mapping->start = entry->start;
	mapping->end = entry->end;
	mapping->offset = entry->inode ? entry->offset : 0;
	mapping->time = time;
	mapping->inode = entry->inode;
	mapping->name = hash_bytes(
		hash_number(hash_number(entry->device, entry->inode), entry->offset), path, length);
	memcpy(mapping->path, path, length);
	vec_push(&space->mappings, mapping);
	tracker->size++;
	if (tracker->mapped)
		tracker->mapped(tracker->data, space->pid, entry);
}

/* Begins an address space from /proc. NULL if the process has no executable mapping. */
static struct tracked_space *scan_process(struct tracker *tracker, int pid, u64 time)
{
	struct tracked_space *space = NULL;
	AUTO_TEXT struct text maps = {};
	struct maps_entry entry;
	struct error ignored;

	if (!maps_read(process_live_thread(pid), &maps, &ignored))
		return NULL;
	for (char *rest = maps.bytes; maps_next(&rest, &entry);) {
		if (!entry.executable)
			continue;
		if (!space) {
			space = begin_space(tracker, pid, time);
			space->may_have_ended = true;
			saved_roots_add(&tracker->roots, pid, &space->root_id);
		}
		add_mapping(tracker, space, &entry, 0);
	}
	return space;
}

static struct tracked_space *latest_space(struct tracker *tracker, int pid)
{
	struct tracked_space *space = map_get_number(&tracker->spaces, pid);

	return space ?: scan_process(tracker, pid, 0);
}

void tracker_scan(struct tracker *tracker, int pid)
{
	struct process_ids pids = pid < 0 ? process_list_ids() : (struct process_ids){};

	if (pid >= 0)
		latest_space(tracker, pid);
	vec_for_each(each, &pids)
		latest_space(tracker, *each);
	vec_free(&pids);
}

void tracker_rescan(struct tracker *tracker, int pid)
{
	scan_process(tracker, pid, tracker_knows(tracker, pid) ? monotonic_ns() : 0);
}

bool tracker_knows(const struct tracker *tracker, int pid)
{
	return map_get_number(&tracker->spaces, pid) != NULL;
}

static void apply_fork(struct tracker *tracker, const struct process_event *event)
{
	struct tracked_space *parent = latest_space(tracker, event->parent);
	struct tracked_space *child = begin_space(tracker, event->pid, event->time);

	if (!parent)
		return;
	saved_roots_add(&tracker->roots, parent->pid, &parent->root_id);
	child->root_id = parent->root_id;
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
		struct tracked_space *space = entry->value;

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
	struct tracked_space *space = map_get_number(&tracker->spaces, event->pid);
	u64 root_id = space ? space->root_id : OWN_ROOT;

	switch (event->kind) {
	case PROCESS_MAPPED:
		space = latest_space(tracker, event->pid);
		add_mapping(tracker, space ?: begin_space(tracker, event->pid, 0), &event->mapping,
			    event->time);
		break;
	case PROCESS_FORKED:
		apply_fork(tracker, event);
		break;
	case PROCESS_EXECUTED:
		saved_roots_add(&tracker->roots, event->pid, &root_id);
		begin_space(tracker, event->pid, event->time)->root_id = root_id;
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

static s64 to_wall_ns(u64 time)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return timespec_ns(now) - (s64)(monotonic_ns() - time);
}

/* Opens @handle, which it closes, unless the file has been rewritten since it was mapped. */
static struct mapped_file *open_if_unchanged(struct tracker *tracker, const struct mapping *mapping,
					     int handle, const struct stat *status)
{
	AUTO_CLOSE int owned = handle;

	if (owned < 0 ||
	    (mapping->time && MIN(timespec_ns(status->st_mtim), timespec_ns(status->st_ctim)) >
				      to_wall_ns(mapping->time)))
		return NULL;
	return mapped_open(tracker->files, owned, mapping->path, mapping->offset);
}

static struct mapped_file *open_in_root(struct tracker *tracker, const struct mapping *mapping,
					u64 root_id)
{
	AUTO_CLOSE int root = saved_roots_open(&tracker->roots, root_id);
	const struct maps_entry entry = { .inode = mapping->inode, .path = mapping->path };
	struct stat status;

	return open_if_unchanged(tracker, mapping, maps_open_under(root, &entry, &status), &status);
}

static struct mapped_file *open_mapping(struct tracker *tracker, const struct tracked_space *space,
					const struct mapping *mapping)
{
	const struct maps_entry entry = { mapping->start, mapping->end, .inode = mapping->inode };
	struct stat status;
	int handle = maps_open_link(process_live_thread(space->pid), &entry, &status);
	struct mapped_file *file = open_if_unchanged(tracker, mapping, handle, &status);
	u64 root_id = space->root_id;

	if (!file && root_id != OWN_ROOT) {
		saved_roots_add(&tracker->roots, space->pid, &root_id);
		file = open_in_root(tracker, mapping, root_id);
	}
	if (!file)
		file = open_in_root(tracker, mapping, OWN_ROOT);
	if (!file)
		return map_get_number(&tracker->last_opened, mapping->name);
	if (tracker->last_opened.count < MAPPED_LIMIT)
		*map_put_number(&tracker->last_opened, mapping->name) = file;
	return file;
}

/* Generated code comes and goes all the time, but not in place of a file's. */
static bool may_be_moved(const struct tracked_space *space, const struct mapping *mapping)
{
	if (mapping->inode ? !strstr(mapping->path, "huge") : mapping->path[0])
		return false;
	vec_for_each(other, &space->mappings)
		if (*other != mapping && (*other)->inode && (*other)->start < mapping->end &&
		    (*other)->end > mapping->start)
			return true;
	return !mapping->time;
}

static void seek_file(struct tracker *tracker, const struct tracked_space *space,
		      struct mapping *mapping)
{
	struct mapped_file *file;
	u64 offset;
	enum moved_code moved = may_be_moved(space, mapping) ?
					moved_code_find(tracker->files, space->pid, mapping->start,
							mapping->end, &file, &offset) :
					MOVED_NOT;

	mapping->was_sought = moved != MOVED_MAYBE || ++mapping->tries == MOVED_TRIES;
	if (moved == MOVED_FOUND) {
		mapping->file = file;
		mapping->offset = offset;
	} else if (mapping->was_sought && mapping->path[0]) {
		mapping->file = mapping->inode ? open_mapping(tracker, space, mapping) :
						 mapped_vdso(tracker->files);
		mapping->offset -= mapping->file ? mapping->file->base : 0;
	}
}

static struct tracked_region describe(struct tracker *tracker, const struct tracked_space *space,
				      struct mapping *mapping)
{
	if (!mapping->was_sought)
		seek_file(tracker, space, mapping);
	return (struct tracked_region){ mapping->start, mapping->end, mapping->offset,
					mapping->path[0] ? mapping->path :
					mapping->file	 ? mapping->file->path :
							   NULL,
					mapping->file };
}

static struct tracked_space *space_at(struct tracker *tracker, int pid, u64 time)
{
	struct tracked_space *space = latest_space(tracker, pid);

	while (space && space->began > time)
		space = space->earlier;
	return space;
}

static bool find_in(struct tracker *tracker, const struct tracked_space *space, u64 time,
		    u64 address, struct tracked_region *region)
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
	const struct tracked_space *space = space_at(tracker, pid, time);

	return space && find_in(tracker, space, time, address, region);
}

bool tracker_find_anywhere(struct tracker *tracker, u64 address, struct tracked_region *region)
{
	struct tracked_region other;
	bool found = false;

	map_for_each(entry, &tracker->spaces) {
		for (const struct tracked_space *space = entry->value; space;
		     space = space->earlier) {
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
	const struct tracked_space *space = space_at(tracker, pid, time);

	for (size_t i = 0; space && i < space->mappings.count; i++)
		describe(tracker, space, space->mappings.items[i]);
}

/* This cannot wait for a map that is written at exit. */
static void prepare_for_jit(struct tracked_space *space)
{
	space->own_pid = process_inner_id(space->pid);
	vec_for_each(mapping, &space->mappings) {
		int runtime = jit_runtime_of((*mapping)->path);

		if (runtime >= 0)
			space->jit_advice = 1U << runtime;
	}
}

void tracker_seek_jit_again(struct tracker *tracker)
{
	map_for_each(entry, &tracker->spaces)
		for (struct tracked_space *space = entry->value; space; space = space->earlier)
			space->jit_sought = 0;
}

u32 tracker_jit_advice(const struct tracker *tracker)
{
	u32 advice = tracker->jit_advice;

	map_for_each(entry, &tracker->spaces)
		for (const struct tracked_space *space = entry->value; space;
		     space = space->earlier)
			advice |= space->jit ? 0 : space->jit_advice;
	return advice;
}

const struct symbol *tracker_find_jit(struct tracker *tracker, int pid, u64 time, u32 owner,
				      u64 address)
{
	struct tracked_space *space = space_at(tracker, pid, time);

	if (!space)
		return NULL;
	if (!space->own_pid)
		prepare_for_jit(space);
	if (!space->jit &&
	    (time > space->jit_sought || monotonic_ns() - space->jit_sought > JIT_RETRY_NS)) {
		saved_roots_add(&tracker->roots, pid, &space->root_id);

		AUTO_CLOSE int root = saved_roots_open(&tracker->roots, space->root_id);

		/* A map older than the process was left by an earlier one with the same ID. */
		space->jit_sought = monotonic_ns();
		space->jit = jit_map_open(root, space->own_pid, owner,
					  to_wall_ns(space->began) / NS_PER_SECOND - 1);
	}
	return space->jit ? jit_map_find(space->jit, address) : NULL;
}

static bool is_hidden(const struct tracked_space *space, size_t index, u64 time)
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
 * No event reports an unmapping, so a mapping is dropped when a later one covers it. Above the
 * limit the oldest are dropped too, except for the first few, which are the program and its
 * libraries.
 */
static void tidy_mappings(struct tracker *tracker, struct tracked_space *space, u64 time)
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

/* Frees the spaces that ended at @time or before. */
static void forget_ended(struct tracker *tracker, u64 time)
{
	VEC(u64) emptied = {};

	map_for_each(entry, &tracker->spaces) {
		struct tracked_space *latest = entry->value, **link = &latest;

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
		struct tracked_space *space = entry->value;

		if (space->may_have_ended && !space->ended && kill(space->pid, 0) && errno == ESRCH)
			space->ended = monotonic_ns();
		tidy_mappings(tracker, space, time);
		for (; space; space = space->earlier)
			if (space->ended && space->ended < time)
				vec_push(&endings, space->ended);
	}
	vec_sort(&endings, compare_u64_items);
	if (endings.count > ENDED_KEPT)
		forget_ended(tracker, endings.items[endings.count - ENDED_KEPT - 1]);
	vec_free(&endings);
	saved_roots_expire(&tracker->roots, time);
}

size_t tracker_size(const struct tracker *tracker)
{
	return tracker->size;
}
