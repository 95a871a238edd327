/* Reads user memory that is not mapped yet (abi/page_cache.h). */
#include "runtime/platform.h"

#ifdef __bpf__

enum {
	AREA_READABLE = 0x1,
	AREA_SPECIAL = 0x10404400, /* VM_MIXEDMAP, VM_HUGETLB, VM_IO and VM_PFNMAP */

	/* An xarray entry is a folio, a node plus 2, or 4 times a folio's first slot. */
	ENTRY_TAG = 3,
	ENTRY_INTERNAL = 2,
	SLOT_BITS = 6,
	SLOTS = 1 << SLOT_BITS,
	LEVELS = 6,

	SMALLEST_PAGE = 4096,
	LOCK_TRIES = 16,
};

enum {
	FOLIO_UNKNOWN,
	FOLIO_HOLE
};

struct search {
	u64 address;
	u64 mapping, index;
	u64 is_zero;
};

INLINE u64 word_at(u64 address)
{
	u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

INLINE u64 page_struct_at(const struct page_cache *layout, u64 bytes)
{
	u64 shift = layout->page_shift & 63;

	return layout->known_page +
	       ((bytes >> shift) - (layout->known_bytes >> shift)) * layout->page_struct_size;
}

/*
 * The kernel empties an entry for a moment while it copies, moves or swaps out a page. It holds the
 * lock of the table meanwhile, so an entry that is still empty once that is free has no page.
 */
INLINE bool stays_empty(const struct page_cache *layout, u64 entry)
{
	u64 lock = page_struct_at(layout, entry) + layout->tables.table_lock;

	for (int tries = 0; tries < LOCK_TRIES; tries++)
		if (!(u32)word_at(lock))
			return !word_at(entry);
	return false;
}

/* Whether the page tables have nothing at all for @address: no page, and no place in swap. */
INLINE bool has_no_entry(const struct page_cache *layout, u64 area, u64 address)
{
	const struct page_tables *tables = &layout->tables;
	u64 table = word_at(word_at(area + tables->area_space) + tables->space_root);

	for (u64 depth = 0; depth < PAGE_TABLE_LEVEL_LIMIT && depth < tables->levels; depth++) {
		u64 level = tables->levels - 1 - depth, entry;
		u64 at = table +
			 sizeof(entry) * page_table_index(layout->page_shift, address, level);

		if (bpf_probe_read_kernel(&entry, sizeof(entry), (const void *)at))
			return false;
		/* Only the last two levels map pages, and have such locks. */
		if (!entry)
			return level > 1 || stays_empty(layout, at);
		if ((entry & tables->table_mask) != tables->table_bits)
			return false;
		table = tables->direct_map + (entry & tables->frame_mask);
	}
	return false;
}

/* Runs with the process's mappings locked. */
static long look_at_area(void *task UNUSED, void *typed_area, struct search *search)
{
	const struct page_cache *layout = &heap_control()->page_cache;
	u64 area = word_at((u64)&typed_area); /* as a number, which the verifier lets one add to */
	u64 flags = word_at(area + layout->area_flags) & (AREA_READABLE | AREA_SPECIAL);

	/* With userfaultfd, the program itself decides what a missing page holds. */
	if (flags != AREA_READABLE ||
	    (layout->area_userfault && word_at(area + layout->area_userfault)))
		return 0;
	/* Once it has written to a private mapping, a missing page may be its own, swapped out. */
	if (word_at(area + layout->area_private_pages) &&
	    !has_no_entry(layout, area, search->address))
		return 0;
	search->is_zero = !word_at(area + layout->area_operations);
	search->index = word_at(area + layout->area_page) +
			((search->address - word_at(area + layout->area_start)) >>
			 (layout->page_shift & 63));
	search->mapping = word_at(word_at(area + layout->area_file) + layout->file_mapping);
	return 0;
}

/* The folio that holds a page of a file, if its bytes are valid; or FOLIO_HOLE or FOLIO_UNKNOWN. */
ROUTINE rt_cached_folio(u64 mapping, u64 index)
{
	const struct page_cache *layout = &heap_control()->page_cache;
	u64 entry = word_at(mapping + layout->mapping_root), beyond = index;

	for (int level = 0; level < LEVELS && (entry & ENTRY_TAG) == ENTRY_INTERNAL; level++) {
		u64 node = entry - ENTRY_INTERNAL, slots = node + layout->node_slots;
		u64 slot = index >> (word_at(node) & 63);

		if (!level)
			beyond = slot >> SLOT_BITS;
		entry = word_at(slots + slot % SLOTS * sizeof(u64));
		if ((entry & ~((SLOTS - 1) << 2)) == ENTRY_INTERNAL)
			entry = word_at(slots + (entry >> 2) * sizeof(u64));
	}
	if (beyond || !entry)
		return FOLIO_HOLE;
	if (entry & ENTRY_TAG || word_at(entry + layout->folio_mapping) != mapping)
		return FOLIO_UNKNOWN;
	return word_at(entry) & layout->up_to_date ? entry : FOLIO_UNKNOWN;
}

/* Whether a page that the cache lacks is all zeros. It may instead be on disk. */
INLINE bool hole_is_zero(const struct page_cache *layout, const struct search *search)
{
	u64 inode = word_at(search->mapping + layout->mapping_inode);

	return word_at(search->mapping + layout->mapping_operations) == layout->shared_memory &&
	       search->index << (layout->page_shift & 63) < word_at(inode + layout->inode_size);
}

/* Reads bytes of one page, and tells whether it failed. */
INLINE bool read_page(ref to, u64 address, u64 size)
{
	const struct page_cache *layout = &heap_control()->page_cache;
	struct search search = { .address = address };
	u64 folio = FOLIO_HOLE, shift = layout->page_shift & 63;

	if (!layout->known_page ||
	    bpf_find_vma(bpf_get_current_task_btf(), address, look_at_area, &search, 0))
		return true;
	if (!search.is_zero) {
		folio = search.mapping ? rt_cached_folio(search.mapping, search.index) :
					 FOLIO_UNKNOWN;
		if (folio == FOLIO_UNKNOWN ||
		    (folio == FOLIO_HOLE && !hole_is_zero(layout, &search)))
			return true;
	}
	if (folio == FOLIO_HOLE) {
		clear_bytes(heap_bytes(to), size);
		return false;
	}

	u64 page = folio / layout->page_struct_size -
		   layout->known_page / layout->page_struct_size + search.index -
		   word_at(folio + layout->folio_index);
	u64 bytes = layout->known_bytes + (page << shift) + (address & ((1ULL << shift) - 1));

	OPAQUE(size);
	if (size > SMALLEST_PAGE ||
	    bpf_probe_read_kernel(heap_bytes(to), size, (const void *)bytes))
		return true;

	/* No reference to the folio is held, so check that it was not evicted meanwhile. */
	return rt_cached_folio(search.mapping, search.index) != folio;
}

/* Any of the pages may be mapped: only one need be absent, and another thread may touch that. */
ROUTINE rt_read_cached(ref to, u64 address, u64 size)
{
	for (int page = 0; page <= STRING_SIZE_LIMIT / SMALLEST_PAGE && size; page++) {
		u64 part = SMALLEST_PAGE - address % SMALLEST_PAGE;

		if (part > size)
			part = size;
		if (read_page(to, address, part)) {
			OPAQUE(part);
			if (part > SMALLEST_PAGE ||
			    bpf_probe_read_user(heap_bytes(to), part, (const void *)address))
				return true;
		}
		to += part;
		address += part;
		size -= part;
	}
	return size != 0;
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

/* The interpreter's reads can fault, so they need no fallback. */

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
