#include "path/tracer/catalog.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "path/file/format.h"
#include "sys/root.h"

enum {
	PAGE = 4096,
	VDSO_LIMIT = 1 << 20,
};

struct catalog_object {
	u32 number;
	const char *path; /* NULL unless a reader will find the code there */
	struct stat status;
	struct map pages;
};

struct page {
	size_t size;
	u8 bytes[PAGE];
};

struct known_region {
	struct path_region region;
	u32 number;
	struct known_region *next; /* with the same hash */
};

struct catalog {
	struct path_writer *writer;
	struct arena arena;
	struct map objects, regions;
	struct map rewritable; /* inode numbers */
};

struct catalog *catalog_create(struct path_writer *writer)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));

	catalog->writer = writer;
	return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
	map_free(&catalog->objects);
	map_free(&catalog->regions);
	map_free(&catalog->rewritable);
	arena_free(&catalog->arena);
	free(catalog);
}

/* The traced program chooses these paths, so a device or a pipe must never be opened. */
static int open_regular(const char *path, struct stat *status)
{
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);

	if (handle < 0 || fstat(handle, status) < 0 || !S_ISREG(status->st_mode))
		return -1;
	return file_reopen(handle);
}

/* Opens the file behind a mapping. It is @reachable if its path leads there for anyone else. */
static int open_mapped(int tid, const struct maps_entry *mapping, struct stat *status,
		       bool *reachable)
{
	AUTO_CLOSE int handle = maps_open(tid, mapping, status);
	int fd = handle < 0 ? -1 : file_reopen(handle);
	struct stat plain;

	*reachable = fd >= 0 && stat(mapping->path, &plain) == 0 && is_same_file(&plain, status);
	return fd;
}

static struct object *open_elf(int fd, const char *path)
{
	char magic[SELFMAG];

	if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return NULL;
	return object_open_descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, NULL, IGNORE_ERROR);
}

static struct object *open_vdso(int memory_fd, const struct maps_entry *mapping)
{
	size_t size = MIN(mapping->end - mapping->start, VDSO_LIMIT);
	AUTO_FREE u8 *image = xmalloc(size);

	if (pread(memory_fd, image, size, mapping->start) != (ssize_t)size)
		return NULL;
	return object_open_memory(image, size, mapping->path, IGNORE_ERROR);
}

static void embed_symbols(struct catalog *catalog, u32 number, struct object *elf)
{
	size_t count;

	object_stay_offline(elf);
	const struct object_symbol *symbols = object_symbols(elf, &count);

	for (const struct object_symbol *each = symbols; each < symbols + count; each++) {
		struct path_symbol symbol = { .size = each->size, .name = each->name };

		if (each->kind == OBJECT_SYMBOL_FUNCTION &&
		    object_symbol_at(elf, each->address) == each &&
		    object_file_offset(elf, each->address, &symbol.offset))
			path_define_symbol(catalog->writer, number, &symbol);
	}
}

/* @elf may be NULL. */
static struct catalog_object *define_object(struct catalog *catalog, const char *name,
					    struct object *elf, const struct stat *reachable)
{
	struct catalog_object *object = arena_new(&catalog->arena, struct catalog_object);
	struct path_object definition = { .kind = PATH_OBJECT_MEMORY, .path = name };

	object->pages.arena = &catalog->arena;
	if (elf)
		definition.build_id = *object_build_id(elf);
	if (elf && reachable) {
		definition.kind = PATH_OBJECT_FILE;
		definition.size = reachable->st_size;
		object->path = arena_strdup(&catalog->arena, name);
		object->status = *reachable;
	}
	object->number = path_define_object(catalog->writer, &definition);
	if (elf && !reachable)
		embed_symbols(catalog, object->number, elf);
	return object;
}

struct catalog_object *catalog_object(struct catalog *catalog, int tid, int memory_fd,
				      const struct maps_entry *mapping)
{
	const char *name = mapping->path[0] ? mapping->path : "[anon]";
	struct stat status = {};
	bool reachable = false;
	AUTO_CLOSE int fd = name[0] == '/' ? open_mapped(tid, mapping, &status, &reachable) : -1;
	AUTO_FREE char *key =
		xasprintf("%ju %ju %jd %jd.%ld %s", (uintmax_t)status.st_dev,
			  (uintmax_t)status.st_ino, (intmax_t)status.st_size,
			  (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec, name);
	struct catalog_object *object = map_get(&catalog->objects, key);
	struct object *elf;

	if (object)
		return object;
	elf = streq(name, "[vdso]") ? open_vdso(memory_fd, mapping) : open_elf(fd, name);
	object = define_object(catalog, name, elf, reachable ? &status : NULL);
	object_close(elf);
	*map_put(&catalog->objects, arena_strdup(&catalog->arena, key)) = object;
	return object;
}

static const struct page *load_page(struct catalog *catalog, struct catalog_object *object,
				    u64 offset)
{
	void **known = map_put_number(&object->pages, offset);
	struct page *page = *known;
	struct stat status;
	ssize_t size;

	if (page)
		return page;
	page = *known = arena_new(&catalog->arena, struct page);

	AUTO_CLOSE int fd = open_regular(object->path, &status);

	if (fd < 0 || !is_same_file(&status, &object->status) ||
	    (size = pread(fd, page->bytes, PAGE, offset)) <= 0)
		return page;
	page->size = size;
	path_define_check(catalog->writer, object->number,
			  &(struct path_check){ offset, size, format_checksum(page->bytes, size) });
	return page;
}

static bool equals_file(struct catalog *catalog, struct catalog_object *object, u64 offset,
			const u8 *code, size_t size)
{
	for (size_t done = 0, piece; done < size; done += piece) {
		size_t within = (offset + done) % PAGE;
		const struct page *page = load_page(catalog, object, offset + done - within);

		piece = MIN(size - done, PAGE - within);
		if (within + piece > page->size ||
		    memcmp(page->bytes + within, code + done, piece) != 0)
			return false;
	}
	return true;
}

size_t catalog_read_file(struct catalog *catalog, struct catalog_object *object, u64 offset,
			 u8 *bytes, size_t size)
{
	size_t done = 0;

	for (; object->path && done < size; done++) {
		size_t within = (offset + done) % PAGE;
		const struct page *page = load_page(catalog, object, offset + done - within);

		if (within >= page->size)
			break;
		bytes[done] = page->bytes[within];
	}
	return done;
}

static bool is_same_region(const struct path_region *a, const struct path_region *b)
{
	return a->object == b->object && a->start == b->start && a->size == b->size &&
	       a->offset == b->offset && !a->code == !b->code &&
	       (!a->code || memcmp(a->code, b->code, a->size) == 0);
}

static u32 define_region(struct catalog *catalog, struct path_region region)
{
	u64 hash = hash_bytes(hash_number(region.object, region.start), region.code,
			      region.code ? region.size : 0);
	void **first = map_put_number(&catalog->regions, hash);
	struct known_region *known;

	for (known = *first; known; known = known->next)
		if (is_same_region(&known->region, &region))
			return known->number;
	if (region.code)
		region.code = arena_copy(&catalog->arena, region.code, region.size);
	known = arena_new(&catalog->arena, struct known_region);
	*known = (struct known_region){ region, path_define_region(catalog->writer, &region),
					*first };
	*first = known;
	return known->number;
}

u32 catalog_region(struct catalog *catalog, struct catalog_object *object,
		   const struct maps_entry *mapping, u64 address, const u8 *code, size_t size)
{
	struct path_region whole = { object->number, mapping->start, mapping->end - mapping->start,
				     mapping->offset, NULL };
	u64 offset = mapping->offset + (address - mapping->start);

	if (object->path && address + size <= mapping->end &&
	    equals_file(catalog, object, offset, code, size))
		return define_region(catalog, whole);
	return define_region(catalog,
			     (struct path_region){ object->number, address, size, offset, code });
}

bool catalog_add_rewritable(struct catalog *catalog, u64 inode)
{
	return map_add_number(&catalog->rewritable, inode);
}

bool catalog_is_rewritable(const struct catalog *catalog, u64 inode)
{
	return map_get_number(&catalog->rewritable, inode);
}
