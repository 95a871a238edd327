/*
 * A handler cannot take a page fault, and a string in a program's file is often on a page that the
 * process has not touched. The page is usually in the page cache, though. This is the way there,
 * which run/page_cache.c finds out and runtime/page_cache.c follows.
 */
#pragma once

#include "abi/types.h"

struct page_cache {
	/*
	 * One struct page, and where the kernel maps its bytes. Both are 0 if the way is unknown.
	 */
	u64 known_page, known_bytes;
	u64 page_shift, page_struct_size;
	u64 up_to_date; /* a flag of a folio */

	/* Offsets of members. */
	u32 area_start, area_flags, area_page, area_file, area_private_pages;
	u32 file_mapping, mapping_root, node_slots, folio_mapping, folio_index;
};
