#include "symbols/moved.h"

#include <gelf.h>
#include <sys/uio.h>
#include <unistd.h>

#include "sys/maps.h"
#include "sys/process.h"

enum {
	SAMPLE_SIZE = 256,
	MOST_PATCHED = 16, /* bytes of a sample, by probes */
};

/* Whether the process has at @address what the file has at @own_address. */
static bool holds_copy(int tid, u64 address, struct object *object, u64 own_address)
{
	size_t size = 0, differing = 0;
	const u8 *bytes = object_bytes(object, own_address, &size);
	u8 copy[SAMPLE_SIZE];
	struct iovec local = { copy, MIN(size, sizeof(copy)) };

	if (!bytes ||
	    process_vm_readv(tid, &local, 1, &(struct iovec){ (void *)address, local.iov_len }, 1,
			     0) != (ssize_t)local.iov_len)
		return false;
	for (size_t i = 0; i < local.iov_len; i++)
		differing += copy[i] != bytes[i];
	return differing * SAMPLE_SIZE <= local.iov_len * MOST_PATCHED;
}

/* Tries the file that is loaded @bias from its own addresses. */
static enum moved_code try_bias(int tid, u64 start, u64 end, struct object *object, u64 bias,
				u64 *offset)
{
	const struct object_section *text = object_section(object, ".text");
	u64 low = text ? MAX(start, text->address + bias) : end;
	u64 high = text ? MIN(end, text->address + text->size + bias) : start;

	if (low >= high || !object_file_offset(object, low - bias, offset) || *offset < low - start)
		return MOVED_NOT;
	*offset -= low - start;
	low += (high - low - MIN(high - low, SAMPLE_SIZE)) / 2;
	return holds_copy(tid, low, object, low - bias) ? MOVED_FOUND : MOVED_MAYBE;
}

/* Segments can share a page of the file, so the neighbour may be any of several. */
static enum moved_code try_neighbour(int tid, u64 start, u64 end, struct object *object,
				     const struct maps_entry *neighbour, u64 *offset)
{
	enum moved_code best = MOVED_NOT;
	GElf_Phdr segment;

	for (int i = 0; best != MOVED_FOUND && gelf_getphdr(object_elf(object), i, &segment); i++) {
		u64 bias =
			neighbour->start - neighbour->offset + segment.p_offset - segment.p_vaddr;

		if (segment.p_type != PT_LOAD ||
		    neighbour->offset + getpagesize() <= segment.p_offset ||
		    neighbour->offset >= segment.p_offset + segment.p_filesz)
			continue;

		enum moved_code found = try_bias(tid, start, end, object, bias, offset);

		best = MAX(best, found);
	}
	return best;
}

enum moved_code moved_code_find(struct mapped_files *files, int pid, u64 start, u64 end,
				struct mapped_file **file, u64 *offset)
{
	int tid = process_live_thread(pid);
	struct maps_entry neighbours[2] = {}, entry;
	AUTO_TEXT struct text maps = {};
	enum moved_code best = MOVED_NOT;

	if (!maps_read(tid, &maps, IGNORE_ERROR))
		return MOVED_NOT;
	for (char *rest = maps.bytes; !neighbours[1].inode && maps_next(&rest, &entry);)
		if (entry.inode && (entry.end == start || entry.start >= end))
			neighbours[entry.start >= end] = entry;
	for (size_t i = 0; i < ARRAY_SIZE(neighbours) && best != MOVED_FOUND; i++) {
		struct stat status;
		AUTO_CLOSE int handle = neighbours[i].inode && !neighbours[i].shared ?
						maps_open(tid, &neighbours[i], &status) :
						-1;

		*file = handle < 0 ? NULL : mapped_open(files, handle, neighbours[i].path, 0);

		enum moved_code found = *file && (*file)->object ?
						try_neighbour(tid, start, end, (*file)->object,
							      &neighbours[i], offset) :
						MOVED_NOT;

		best = MAX(best, found);
	}
	return best;
}
