#include "path/tracer/space.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/search.h"
#include "sys/inject.h"

static int open_in_proc(int tid, const char *name, int flags)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", tid, name);

	return open(path, flags | O_CLOEXEC);
}

struct traced_space *space_create(struct catalog *catalog, int tid)
{
	struct traced_space *space = xcalloc(1, sizeof(*space));

	space->catalog = catalog;
	space->users = 1;
	/* Both stay open, since they cannot be opened once the process is not dumpable. */
	space->memory_fd = open_in_proc(tid, "mem", O_RDWR);
	space->maps_fd = open_in_proc(tid, "maps", O_RDONLY);
	if (space->memory_fd < 0 || space->maps_fd < 0)
		space->obstacle =
			errno == EMFILE ? SPACE_LACKS_DESCRIPTORS : "its memory cannot be read";
	return space;
}

void space_destroy(struct traced_space *space)
{
	close_descriptor(&space->memory_fd);
	close_descriptor(&space->maps_fd);
	text_free(&space->maps);
	vec_free(&space->mappings);
	vec_free(&space->patches);
	vec_free(&space->timed);
	free(space);
}

bool space_read(const struct traced_space *space, u64 address, void *bytes, size_t size)
{
	return pread(space->memory_fd, bytes, size, address) == (ssize_t)size;
}

size_t space_read_some(const struct traced_space *space, u64 address, void *bytes, size_t size)
{
	ssize_t done = pread(space->memory_fd, bytes, size, address);
	size_t at = vec_partition_point(patch, &space->patches,
					patch->address + patch->size <= address);

	size = MAX(done, 0);
	for (; at < space->patches.count && space->patches.items[at].address < address + size;
	     at++) {
		const struct hidden_patch *patch = &space->patches.items[at];

		for (size_t i = 0; i < patch->size; i++)
			if (patch->address + i - address < size)
				((u8 *)bytes)[patch->address + i - address] = patch->original[i];
	}
	return size;
}

size_t space_read_code(struct traced_space *space, const struct space_mapping *mapping, u64 address,
		       void *bytes, size_t size)
{
	const struct maps_entry *entry = &mapping->entry;
	struct range *window = &space->window;

	size = MIN(size, entry->end - address);
	if (!entry->inode || space_is_volatile(mapping))
		return space_read_some(space, address, bytes, size);
	if (address < window->start || address + size > window->end) {
		window->start = address - MIN(address - entry->start, CODE_WINDOW / 4);
		window->end = window->start +
			      space_read_some(space, window->start, space->window_bytes,
					      MIN(CODE_WINDOW, entry->end - window->start));
	}
	if (address + size > window->end)
		return space_read_some(space, address, bytes, size);
	memcpy(bytes, space->window_bytes + (address - window->start), size);
	return size;
}

const struct range *space_timed_function(const struct traced_space *space, u64 address)
{
	size_t at = vec_partition_point(each, &space->timed, each->end <= address);

	return at < space->timed.count && space->timed.items[at].start <= address ?
		       &space->timed.items[at] :
		       NULL;
}

bool space_write(const struct traced_space *space, u64 address, const void *bytes, size_t size)
{
	return pwrite(space->memory_fd, bytes, size, address) == (ssize_t)size;
}

static struct space_mapping *find_mapping(const struct traced_space *space, u64 address)
{
	size_t at = vec_partition_point(mapping, &space->mappings, mapping->entry.end <= address);

	if (at == space->mappings.count || space->mappings.items[at].entry.start > address)
		return NULL;
	return &space->mappings.items[at];
}

static bool read_maps(int fd, struct text *text)
{
	text_truncate(text, 0);
	return lseek(fd, 0, SEEK_SET) == 0 &&
	       file_read_descriptor(fd, "maps", text, IGNORE_ERROR) && text->length;
}

static void read_mappings(struct traced_space *space, int tid)
{
	typeof(space->mappings) mappings = {};
	struct space_mapping mapping;

	/* The descriptor is tied to one thread, which may have ended. */
	if (!read_maps(space->maps_fd, &space->maps)) {
		close_descriptor(&space->maps_fd);
		space->maps_fd = open_in_proc(tid, "maps", O_RDONLY);
		read_maps(space->maps_fd, &space->maps);
	}
	for (char *rest = space->maps.bytes; maps_next(&rest, &mapping.entry);) {
		const struct space_mapping *old = find_mapping(space, mapping.entry.start);

		mapping.object =
			old && old->entry.inode == mapping.entry.inode ? old->object : NULL;
		mapping.guard = GUARD_UNKNOWN;
		mapping.is_rewritable = space->is_rewritable ||
					(space->is_unwatched && mapping.entry.path[0] != '/' &&
					 !streq(mapping.entry.path, "[vdso]")) ||
					catalog_is_rewritable(space->catalog, mapping.entry.inode);
		if (mapping.entry.executable)
			vec_push(&mappings, mapping);
	}
	vec_free(&space->mappings);
	space->mappings = mappings;
}

const struct space_mapping *space_mapping(struct traced_space *space, int tid, u64 address)
{
	if (tid && !find_mapping(space, address))
		read_mappings(space, tid);
	return find_mapping(space, address);
}

bool space_is_guarded(struct traced_space *space, int tid, u64 address)
{
	struct space_mapping *mapping =
		space_mapping(space, tid, address) ? find_mapping(space, address) : NULL;

	if (!mapping || mapping->guard != GUARD_UNKNOWN)
		return mapping && mapping->guard == GUARD_BTI;

	AUTO_FREE char *path = xasprintf("/proc/%d/smaps", tid);
	AUTO_FREE char *head = xasprintf("\n%08" PRIx64 "-", mapping->entry.start);
	AUTO_TEXT struct text text = {};
	char *flags;

	text_add_char(&text, '\n');
	file_read(path, &text, IGNORE_ERROR);
	flags = strstr(text_string(&text), head);
	flags = flags ? strstr(flags, "\nVmFlags:") : NULL;
	mapping->guard = flags && memmem(flags, strcspn(flags + 1, "\n") + 1, " bt", 3) ?
				 GUARD_BTI :
				 GUARD_NONE;
	return mapping->guard == GUARD_BTI;
}

u64 space_syscall_instruction(struct traced_space *space, int tid)
{
	AUTO_VEC VEC(struct maps_entry) entries = {};

	if (space->syscall_instruction)
		return space->syscall_instruction;
	read_mappings(space, tid);
	vec_for_each(mapping, &space->mappings)
		vec_push(&entries, mapping->entry);
	space->syscall_instruction =
		inject_find_syscall(space->memory_fd, entries.items, entries.count);
	return space->syscall_instruction;
}

struct ranges space_find_unmapped(struct traced_space *space, int tid)
{
	AUTO_VEC VEC(struct maps_entry) before = {};
	struct ranges gone = {};

	vec_for_each(mapping, &space->mappings)
		vec_push(&before, mapping->entry);
	read_mappings(space, tid);
	vec_for_each(old, &before) {
		const struct space_mapping *now = find_mapping(space, old->start);

		if (!now || now->entry.inode != old->inode || now->entry.end < old->end ||
		    now->entry.start - now->entry.offset != old->start - old->offset)
			vec_push(&gone, (struct range){ old->start, old->end });
	}
	return gone;
}

void space_forget(struct traced_space *space, struct range range)
{
	space->window = (struct range){};
	if (range_contains(range, space->syscall_instruction))
		space->syscall_instruction = 0;
	vec_retain(finisher, &space->finishers, !range_contains(range, finisher->address));
	vec_retain(mapping, &space->mappings,
		   mapping->entry.end <= range.start || mapping->entry.start >= range.end);
}

static struct catalog_object *object_of(struct traced_space *space, int tid,
					struct space_mapping *mapping)
{
	if (!mapping->object)
		mapping->object =
			catalog_object(space->catalog, tid, space->memory_fd, &mapping->entry);
	return mapping->object;
}

u32 space_region(struct traced_space *space, int tid, u64 address, const u8 *code, size_t size)
{
	struct space_mapping *mapping = find_mapping(space, address);

	if (!mapping)
		return 0;
	return catalog_region(space->catalog, object_of(space, tid, mapping), &mapping->entry,
			      address, code, size);
}

struct path_place space_decode(struct traced_space *space, int tid, u64 address,
			       struct instruction *instruction, u8 code[INSTRUCTION_MAX_LENGTH])
{
	struct path_place place = { .address = address };
	struct instruction probed;
	size_t size = 0;

	if (space_mapping(space, tid, address))
		size = space_read_some(space, address, code, INSTRUCTION_MAX_LENGTH);
	if (!decode_instruction(DECODE_HOST, code, size, address, instruction))
		return place;
	place.region = space_decode_probed(space, tid, instruction, &probed) ?:
			       space_region(space, tid, address, code, instruction->length);
	return place;
}

u32 space_decode_probed(struct traced_space *space, int tid, const struct instruction *trap,
			struct instruction *probed)
{
	struct space_mapping *mapping = find_mapping(space, trap->address);
	u8 code[INSTRUCTION_MAX_LENGTH];
	size_t size;

	if (trap->kind != INSTRUCTION_TRAP || !mapping || space_is_volatile(mapping))
		return 0;
	size = catalog_read_file(space->catalog, object_of(space, tid, mapping),
				 trap->address - mapping->entry.start + mapping->entry.offset, code,
				 sizeof(code));
	return decode_instruction(DECODE_HOST, code, size, trap->address, probed) &&
			       probed->kind != INSTRUCTION_TRAP ?
		       space_region(space, tid, trap->address, code, probed->length) :
		       0;
}
