#include "symbols/mapped.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "base/file.h"
#include "symbols/symbol.h"

/*
 * Small files are copied. They are the ones that get rebuilt in place during a session, and an open
 * file would keep its file system from being unmounted.
 */
enum {
	COPY_LIMIT = 4 << 20,
	COPY_BUDGET = 256 << 20,

	MEMBER_ALIGNMENT = 4096,
	MEMBER_SEARCH_LIMIT = 64 << 20, /* how far before its code a member may begin */
	MEMBER_SIZE_LIMIT = 1 << 30,
};

u64 mapped_identity(const struct stat *status)
{
	u64 fields[] = { status->st_dev, status->st_ino, status->st_size, status->st_mtim.tv_sec,
			 status->st_mtim.tv_nsec };

	return hash_bytes(0, fields, sizeof(fields));
}

static struct object *open_object(struct mapped_files *files, int fd, const char *path, size_t size)
{
	struct error ignored;
	char magic[SELFMAG];

	if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return NULL;
	if (size > COPY_LIMIT || files->copied + size > COPY_BUDGET)
		return object_open_descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, NULL, &ignored);

	AUTO_FREE void *bytes = xmalloc(size);

	if (pread(fd, bytes, size, 0) != (ssize_t)size)
		return NULL;
	files->copied += size;
	return object_open_memory(bytes, size, path, &ignored);
}

static u64 span_of(struct object *object)
{
	const u64 page = getpagesize();
	u64 low = UINT64_MAX, high = 0;
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(object_elf(object), i, &header); i++) {
		if (header.p_type == PT_LOAD) {
			low = MIN(low, header.p_vaddr / page * page);
			high = MAX(high, ROUND_UP(header.p_vaddr + header.p_filesz, page));
		}
	}
	return high > low ? high - low : 0;
}

static struct mapped_file *add(struct mapped_files *files, struct mapped_file model, int fd)
{
	struct mapped_file *file = xmalloc(sizeof(*file));

	*file = model;
	vec_push(&files->all, file);
	file->number = files->all.count;
	if (file->object) {
		struct zeroed_data data = object_zeroed_data(file->object);

		file->data_end = MIN(data.offset + data.size, UINT32_MAX);
		object_stay_offline(file->object);
		file->span = span_of(file->object);
	}
	if (files->opened)
		files->opened(files->data, file, fd);
	return file;
}

struct mapped_file *mapped_vdso(struct mapped_files *files)
{
	struct error ignored;

	if (files->all.count)
		return files->all.items[MAPPED_VDSO - 1];
	return add(files,
		   (struct mapped_file){ .path = xstrdup("[vdso]"),
					 .object = symbol_open_vdso(&ignored) },
		   -1);
}

/* The size of the ELF file at @base, by its section headers, which come last; or 0. */
static u64 measure_member(int fd, u64 base)
{
	Elf64_Ehdr header;

	if (pread(fd, &header, sizeof(header), (off_t)base) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return 0;
	return MIN(header.e_shoff, MEMBER_SIZE_LIMIT) + (u64)header.e_shnum * header.e_shentsize;
}

/* It is not told to handlers, since they know a file only as a whole. */
static struct mapped_file *open_member(struct mapped_files *files, int fd, struct mapped_file model,
				       const char *path, u64 offset)
{
	u64 size = 0;

	if (measure_member(fd, 0))
		return NULL;
	for (model.base = offset; model.base && offset - model.base < MEMBER_SEARCH_LIMIT &&
				  !(size = measure_member(fd, model.base));)
		model.base -= MIN(model.base, MEMBER_ALIGNMENT);
	if (offset - model.base >= size || model.base + size > (u64)model.status.st_size)
		return NULL;

	void **known = map_put_number(&files->by_identity,
				      hash_number(mapped_identity(&model.status), model.base));
	AUTO_FREE void *bytes = *known ? NULL : xmalloc(size);
	struct text shown = {};

	if (*known || pread(fd, bytes, size, (off_t)model.base) != (ssize_t)size)
		return *known;
	symbol_add_escaped(&shown, path);
	model.path = shown.bytes;
	model.object = object_open_memory(bytes, size, path, IGNORE_ERROR);
	return *known = add(files, model, -1);
}

struct mapped_file *mapped_open(struct mapped_files *files, int handle, const char *path,
				u64 offset)
{
	struct mapped_file model = {};

	mapped_vdso(files);
	if (fstat(handle, &model.status) || !S_ISREG(model.status.st_mode))
		return NULL;

	struct mapped_file *file =
		map_get_number(&files->by_identity, mapped_identity(&model.status));

	if ((file && (file->object || !offset)) || files->all.count == MAPPED_LIMIT)
		return file;

	AUTO_CLOSE int fd = file_reopen(handle);
	struct text shown = {};
	struct mapped_file *member =
		fd >= 0 && offset ? open_member(files, fd, model, path, offset) : NULL;

	if (member || file || fd < 0)
		return member ?: file;
	symbol_add_escaped(&shown, path);
	model.path = shown.bytes;
	model.object = open_object(files, fd, path, model.status.st_size);
	file = add(files, model, fd);
	*map_put_number(&files->by_identity, mapped_identity(&model.status)) = file;
	return file;
}

struct object *mapped_object(const struct mapped_file *file)
{
	int fd = file->object ? object_descriptor(file->object) : -1;
	struct stat status;

	if (fd >= 0 &&
	    (fstat(fd, &status) || mapped_identity(&status) != mapped_identity(&file->status)))
		return NULL;
	return file->object;
}

void mapped_free(struct mapped_files *files)
{
	vec_for_each(file, &files->all) {
		object_close((*file)->object);
		free((*file)->path);
		free(*file);
	}
	vec_free(&files->all);
	map_free(&files->by_identity);
}
