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
	free(space);
}

bool space_read(const struct traced_space *space, u64 address, void *bytes, size_t size)
{
	return pread(space->memory_fd, bytes, size, address) == (ssize_t)size;
}

size_t space_read_some(const struct traced_space *space, u64 address, void *bytes, size_t size)
{
	ssize_t done = pread(space->memory_fd, bytes, size, address);

	return MAX(done, 0);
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
		mapping.is_rewritable = space->is_rewritable ||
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

void space_forget(struct traced_space *space, struct range range)
{
	if (range_contains(range, space->syscall_instruction))
		space->syscall_instruction = 0;
	if (range_contains(range, space->write_finisher))
		space->write_finisher = 0;
	vec_retain(mapping, &space->mappings,
		   mapping->entry.end <= range.start || mapping->entry.start >= range.end);
}

u32 space_region(struct traced_space *space, int tid, u64 address, const u8 *code, size_t size)
{
	struct space_mapping *mapping = find_mapping(space, address);

	if (!mapping)
		return 0;
	if (!mapping->object)
		mapping->object =
			catalog_object(space->catalog, tid, space->memory_fd, &mapping->entry);
	return catalog_region(space->catalog, mapping->object, &mapping->entry, address, code,
			      size);
}

struct path_place space_decode(struct traced_space *space, int tid, u64 address,
			       struct instruction *instruction, u8 code[INSTRUCTION_MAX_LENGTH])
{
	struct path_place place = { .address = address };
	size_t size = 0;

	if (space_mapping(space, tid, address))
		size = space_read_some(space, address, code, INSTRUCTION_MAX_LENGTH);
	if (decode_instruction(DECODE_HOST, code, size, address, instruction))
		place.region = space_region(space, tid, address, code, instruction->length);
	return place;
}
