/* Reads user memory that is not mapped yet, from the page cache (abi/page_cache.h). */
#include "runtime/platform.h"

#ifdef __bpf__

enum {
	AREA_READABLE = 0x1,
	AREA_SPECIAL = 0x10404400, /* VM_MIXEDMAP, VM_HUGETLB, VM_IO and VM_PFNMAP */

	/*
	 * An xarray's entry is a folio, a node plus 2, or the slot of a folio's first page times 4.
	 */
	ENTRY_TAG = 3,
	ENTRY_INTERNAL = 2,
	SLOT_BITS = 6,
	SLOTS = 1 << SLOT_BITS,
	LEVELS = 6,

	SMALLEST_PAGE = 4096,
};

struct search {
	u64 address;
	u64 mapping, index;
};

INLINE u64 word_at(u64 address)
{
	u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

/* Once a process has written to a private mapping, a missing page may be its own, swapped out. */
static long look_at_area(void *task UNUSED, void *typed_area, struct search *search)
{
	const struct page_cache *way = &heap_control()->page_cache;
	u64 area = word_at((u64)&typed_area); /* as a number, which the verifier lets one add to */
	u64 flags = word_at(area + way->area_flags) & (AREA_READABLE | AREA_SPECIAL);

	if (flags != AREA_READABLE || word_at(area + way->area_private_pages))
		return 0;
	search->index =
		word_at(area + way->area_page) +
		((search->address - word_at(area + way->area_start)) >> (way->page_shift & 63));
	search->mapping = word_at(word_at(area + way->area_file) + way->file_mapping);
	return 0;
}

/* The folio that holds a page of a file, if its bytes are valid; or 0. */
ROUTINE rt_cached_folio(u64 mapping, u64 index)
{
	const struct page_cache *way = &heap_control()->page_cache;
	u64 entry = word_at(mapping + way->mapping_root), beyond = index;

	for (int level = 0; level < LEVELS && (entry & ENTRY_TAG) == ENTRY_INTERNAL; level++) {
		u64 node = entry - ENTRY_INTERNAL, slots = node + way->node_slots;
		u64 slot = index >> (word_at(node) & 63);

		if (!level)
			beyond = slot >> SLOT_BITS;
		entry = word_at(slots + slot % SLOTS * sizeof(u64));
		if ((entry & ~((SLOTS - 1) << 2)) == ENTRY_INTERNAL)
			entry = word_at(slots + (entry >> 2) * sizeof(u64));
	}
	if (beyond || entry & ENTRY_TAG || word_at(entry + way->folio_mapping) != mapping)
		return 0;
	return word_at(entry) & way->up_to_date ? entry : 0;
}

ROUTINE rt_read_cached(ref to, u64 address, u64 size)
{
	const struct page_cache *way = &heap_control()->page_cache;
	struct search search = { .address = address };

	if (!way->known_page || address % SMALLEST_PAGE + size > SMALLEST_PAGE ||
	    bpf_find_vma(bpf_get_current_task_btf(), address, look_at_area, &search, 0) ||
	    !search.mapping)
		return true;

	u64 folio = rt_cached_folio(search.mapping, search.index), shift = way->page_shift & 63;
	u64 page = folio / way->page_struct_size - way->known_page / way->page_struct_size +
		   search.index - word_at(folio + way->folio_index);
	u64 bytes = way->known_bytes + (page << shift) + (address & ((1ULL << shift) - 1));

	OPAQUE(size);
	if (!folio || size > STRING_SIZE_LIMIT ||
	    bpf_probe_read_kernel(heap_bytes(to), size, (const void *)bytes))
		return true;

	/* Nothing holds the folio, so see that it was not taken meanwhile. */
	return rt_cached_folio(search.mapping, search.index) != folio;
}

/* As bpf_probe_read_user_str(), a page at a time. */
ROUTINE rt_read_absent_string(ref to, u64 address, u64 size)
{
	u64 done = 0;

	for (int page = 0; page <= STRING_SIZE_LIMIT / SMALLEST_PAGE && done + 1 < size; page++) {
		u64 from = address + done, part = SMALLEST_PAGE - from % SMALLEST_PAGE;
		char *text = heap_bytes(to + done);

		if (part > size - 1 - done)
			part = size - 1 - done;
		OPAQUE(part);
		if (part > SMALLEST_PAGE || (bpf_probe_read_user(text, part, (const void *)from) &&
					     rt_read_cached(to + done, from, part)))
			return -1;

		*heap_bytes(to + done + part) = '\0';

		u64 length = bpf_probe_read_kernel_str(text, part + 1, text) - 1;

		done += length;
		if (length != part)
			break;
	}
	return done + 1;
}

#else

/* The interpreter's reads can fault, so what they miss is not there. */

ROUTINE rt_cached_folio(u64 mapping UNUSED, u64 index UNUSED)
{
	return 0;
}

ROUTINE rt_read_cached(ref to UNUSED, u64 address UNUSED, u64 size UNUSED)
{
	return true;
}

ROUTINE rt_read_absent_string(ref to UNUSED, u64 address UNUSED, u64 size UNUSED)
{
	return -1;
}

#endif
