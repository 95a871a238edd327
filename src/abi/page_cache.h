/*
 * A handler cannot take a page fault, and a program's data is often on a page that the process has
 * not touched. Such a page of a file is usually in the page cache, and any other holds zeros. These
 * are the addresses and offsets that lead to such a page. run/kernel/page_cache.c finds them, and
 * runtime/page_cache.c uses them.
 */
#pragma once

#include "abi/types.h"

enum {
	PAGE_TABLE_LEVEL_LIMIT = 5
};

/* Page tables tell a page that was never touched from one that was written and swapped out. */
struct page_tables {
	u64 levels;		    /* 0 if they cannot be walked */
	u64 direct_map;		    /* where the kernel maps physical address 0 */
	u64 frame_mask;		    /* the bits of an entry that are a physical address */
	u64 table_mask, table_bits; /* what marks an entry that leads to another table */
	u32 area_space, space_root, table_lock; /* offsets of members */
};

struct page_cache {
	/* One struct page, and where the kernel maps its bytes. Both are 0 if unknown. */
	u64 known_page, known_bytes;
	u64 page_shift, page_struct_size;
	u64 up_to_date;	   /* a flag of a folio */
	u64 shared_memory; /* the address_space_operations of tmpfs, whose holes hold zeros */
	struct page_tables tables;

	/* Offsets of members. .area_userfault is 0 in a kernel that has no userfaultfd. */
	u32 area_start, area_flags, area_page, area_file, area_private_pages, area_operations;
	u32 area_userfault, file_mapping, mapping_root, mapping_operations, mapping_inode;
	u32 inode_size, node_slots, folio_mapping, folio_index;
};

/* Which entry covers @address in a table that has @level more below it. */
static inline u64 page_table_index(u64 page_shift, u64 address, u64 level)
{
	u64 bits = page_shift - 3;

	return address >> ((page_shift + level * bits) & 63) & ((1ULL << (bits & 63)) - 1);
}
