/* Finds how to get from a user address to the page cache (abi/page_cache.h) on this kernel. */
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "arch/registers.h"
#include "debuginfo/type/type.h"
#include "provider/code/code.h"
#include "provider/place/kernel_types.h"
#include "run/kernel/kernel.h"
#include "run/peek.h"

enum {
	/* The kernel's map of all memory starts at a multiple of this, however it is randomised. */
	MAP_ALIGNMENT = 512 << 20,
	SLAB_ORDERS = 4,

	READ_AHEAD_SIZE = 128 << 10,
	READ_IN_LIMIT = 64 << 20, /* of one segment */

	PHYSICAL_BITS = 48,
	PAGEMAP_FRAME_BITS = 55,
	X86_PRESENT = 0x1,
	X86_HUGE = 0x80,
	AARCH64_TABLE = 0x3,
};

static bool describe_members(struct resolver *resolver, struct page_cache *layout)
{
	const struct {
		u32 *offset;
		const char *type, *member;
	} members[] = {
		{ &layout->area_start, "struct vm_area_struct", "vm_start" },
		{ &layout->area_flags, "struct vm_area_struct", "vm_flags" },
		{ &layout->area_page, "struct vm_area_struct", "vm_pgoff" },
		{ &layout->area_file, "struct vm_area_struct", "vm_file" },
		{ &layout->area_private_pages, "struct vm_area_struct", "anon_vma" },
		{ &layout->area_operations, "struct vm_area_struct", "vm_ops" },
		{ &layout->mapping_operations, "struct address_space", "a_ops" },
		{ &layout->mapping_inode, "struct address_space", "host" },
		{ &layout->inode_size, "struct inode", "i_size" },
		{ &layout->file_mapping, "struct file", "f_mapping" },
		{ &layout->mapping_root, "struct address_space", "i_pages.xa_head" },
		{ &layout->node_slots, "struct xa_node", "slots" },
		{ &layout->folio_mapping, "struct folio", "mapping" },
		{ &layout->folio_index, "struct folio", "index" },
	};
	struct error ignored;
	const struct type *page = kernel_type(resolver, "struct page", &ignored);
	s64 bit;

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		if (!kernel_offset(resolver, members[i].type, members[i].member,
				   members[i].offset)) {
			diag_verbose(1, "This kernel has no %s in %s.", members[i].member,
				     members[i].type);
			return false;
		}
	}
	if (!page || !page->source->find_enumerator(page->source, "PG_uptodate", &bit))
		return false;
	if (!kernel_offset(resolver, "struct vm_area_struct", "vm_userfaultfd_ctx.ctx",
			   &layout->area_userfault))
		layout->area_userfault = 0;
	layout->up_to_date = 1ULL << bit;
	layout->page_struct_size = type_size(page);
	layout->page_shift = __builtin_ctz(getpagesize());
	return true;
}

/* An object whose address is known, and whose struct page can be recognised by its slab cache. */
struct witness {
	u64 address, cache;
	u32 cache_offset;
};

static bool fits_witness(struct resolver *resolver, const struct page_cache *layout,
			 const struct witness *witness)
{
	for (unsigned order = 0; order < SLAB_ORDERS; order++) {
		u64 first = witness->address >> layout->page_shift >> order << order;
		u64 page =
			layout->known_page + (first - (layout->known_bytes >> layout->page_shift)) *
						     layout->page_struct_size;

		if (peek_word(resolver, page + witness->cache_offset) == witness->cache)
			return true;
	}
	return false;
}

/*
 * A struct page's address gives the low bits of its bytes' address, and the rest have to be tried.
 * Some memory must not be read, such as what a hypervisor has taken back, but every struct page may
 * be. So a guess is read only if, under that guess, the witness's struct page names the right slab
 * cache.
 */
static bool place_bytes(struct resolver *resolver, struct page_cache *layout,
			const struct witness *witness, u64 content)
{
	struct sysinfo system = {};
	u64 low = (layout->known_page / layout->page_struct_size << layout->page_shift) %
		  MAP_ALIGNMENT;
	u64 nearest = witness->address - witness->address % MAP_ALIGNMENT + low;

	sysinfo(&system);

	/* In both directions, and with room for holes. */
	u64 guesses = 4 * ((u64)system.totalram * system.mem_unit / MAP_ALIGNMENT + 8);

	for (u64 guess = 0; guess < guesses; guess++) {
		u64 distance = (guess + 1) / 2 * MAP_ALIGNMENT;

		layout->known_bytes = guess % 2 ? nearest - distance : nearest + distance;
		if (fits_witness(resolver, layout, witness) &&
		    peek_word(resolver, layout->known_bytes) == content)
			return true;
	}
	return false;
}

/* The physical address of one of spile's own pages. Without CAP_SYS_ADMIN the kernel says 0. */
static u64 physical_address(const struct page_cache *layout, const void *page)
{
	AUTO_CLOSE int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	off_t offset = (off_t)(((uintptr_t)page >> layout->page_shift) * sizeof(u64));
	u64 entry;

	if (pread(fd, &entry, sizeof(entry), offset) != sizeof(entry))
		return 0;
	return (entry & ((1ULL << PAGEMAP_FRAME_BITS) - 1)) << layout->page_shift;
}

/* Whether tables of that depth lead from spile's own @address to @physical. */
static bool leads_to(struct resolver *resolver, const struct page_cache *layout, u64 table,
		     u64 levels, u64 address, u64 physical)
{
	const struct page_tables *tables = &layout->tables;

	for (u64 level = levels; level--;) {
		u64 entry = peek_word(resolver,
				      table + sizeof(entry) * page_table_index(layout->page_shift,
									       address, level));

		if (!level)
			return (entry & tables->frame_mask) == physical;
		if ((entry & tables->table_mask) != tables->table_bits)
			break;
		table = tables->direct_map + (entry & tables->frame_mask);
	}
	return false;
}

/* Linux 6.6 moved it to a struct of its own. A kernel that debugs locks keeps only a pointer. */
static bool find_table_lock(struct resolver *resolver, u32 *offset)
{
	return kernel_offset(resolver, "struct ptdesc", "ptl.rlock.raw_lock", offset) ||
	       kernel_offset(resolver, "struct page", "ptl.rlock.raw_lock", offset);
}

/* Learns the shape of page tables by finding the known page, which is @fd's, in spile's own. */
static void describe_tables(struct resolver *resolver, struct page_cache *layout, int fd)
{
	struct page_tables *tables = &layout->tables;
	bool is_x86 = machine_host()->elf == EM_X86_64;
	size_t size = getpagesize();

	if (!kernel_offset(resolver, "struct vm_area_struct", "vm_mm", &tables->area_space) ||
	    !kernel_offset(resolver, "struct mm_struct", "pgd", &tables->space_root) ||
	    !find_table_lock(resolver, &tables->table_lock))
		return;

	void *page = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);

	if (page == MAP_FAILED)
		return;

	u64 physical = physical_address(layout, page);
	u64 root = peek_word(
		resolver, peek_member(resolver, peek_task(resolver), "struct task_struct", "mm") +
				  tables->space_root);

	tables->direct_map = layout->known_bytes - physical;
	tables->frame_mask = (1ULL << PHYSICAL_BITS) - size;
	tables->table_mask = is_x86 ? X86_PRESENT | X86_HUGE : AARCH64_TABLE;
	tables->table_bits = is_x86 ? X86_PRESENT : AARCH64_TABLE;
	for (u64 levels = 2; physical && !tables->levels && levels <= PAGE_TABLE_LEVEL_LIMIT;
	     levels++)
		if (leads_to(resolver, layout, root, levels, (uintptr_t)page, physical))
			tables->levels = levels;
	munmap(page, size);
}

static bool find_layout(struct resolver *resolver, struct page_cache *layout)
{
	AUTO_CLOSE int fd = memfd_create("spile", MFD_CLOEXEC);
	u64 content = (u64)arc4random() << 32 | arc4random() | 1;
	struct own_pid pid;
	struct witness witness;

	if (fd < 0 || write(fd, &content, sizeof(content)) != sizeof(content) ||
	    !describe_members(resolver, layout) || !peek_own_pid(resolver, &pid) ||
	    !kernel_offset(resolver, "struct slab", "slab_cache", &witness.cache_offset))
		return false;
	witness.address = pid.address;
	witness.cache = peek_member(resolver, pid.namespace, "struct pid_namespace", "pid_cachep");

	u64 mapping = peek_word(resolver, peek_file(resolver, fd) + layout->file_mapping);

	layout->known_page = peek_word(resolver, mapping + layout->mapping_root);
	layout->shared_memory = peek_word(resolver, mapping + layout->mapping_operations);
	if (!witness.cache || !layout->known_page ||
	    !place_bytes(resolver, layout, &witness, content))
		return false;
	describe_tables(resolver, layout, fd);
	if (!layout->tables.levels)
		diag_verbose(1, "Cannot read page tables, so an untouched page cannot be read in a "
				"private mapping that has been written to.");
	return true;
}

/* The kernel reads ahead only so much at a time, and does not wait for it. */
static void read_in(int fd, u64 offset, u64 size)
{
	char last;

	for (u64 at = 0; at < size; at += READ_AHEAD_SIZE)
		readahead(fd, (off_t)(offset + at), READ_AHEAD_SIZE);
	for (u64 at = 0; at < size; at += READ_AHEAD_SIZE)
		if (pread(fd, &last, 1, (off_t)(offset + MIN(at + READ_AHEAD_SIZE, size) - 1)) < 0)
			return;
}

/* Some linkers put constants in the same segment as code. */
static bool holds_data(const GElf_Phdr *segment, const struct object_section *constants)
{
	return !(segment->p_flags & PF_X) ||
	       (constants && constants->address - segment->p_vaddr < segment->p_filesz);
}

/* A program's data that no process has touched may not have left the disk yet. */
static void cache_data(struct object *object)
{
	void **is_done = object_state(object, "cached data", NULL);
	const struct object_section *constants = object_section(object, ".rodata");
	GElf_Phdr segment;

	for (int i = 0; !*is_done && gelf_getphdr(object_elf(object), i, &segment); i++)
		if (segment.p_type == PT_LOAD && holds_data(&segment, constants))
			read_in(object_descriptor(object), segment.p_offset,
				MIN(segment.p_filesz, READ_IN_LIMIT));
	*is_done = object;
}

static void cache_traced_files(const struct session *session)
{
	struct resolver *resolver = session->options->resolver;
	struct object *command = NULL;

	if (resolver->command)
		command = objects_open(resolver_objects(resolver), resolver->command, IGNORE_ERROR);
	if (command)
		cache_data(command);
	vec_for_each(handler, &session->program->handlers) {
		vec_for_each(site, &(*handler)->sites) {
			const struct code_probe *probe = code_probe_of(*site);

			if (probe && !probe->is_in_kernel)
				cache_data(probe->code->object);
		}
	}
}

void page_cache_describe(struct session *session)
{
	struct page_cache layout = {};

	if (kernel_session(session)->sought_page_cache)
		return;
	kernel_session(session)->sought_page_cache = true;
	cache_traced_files(session);
	if (find_layout(session->options->resolver, &layout))
		session->control->page_cache = layout;
	else
		diag_verbose(1, "Cannot reach the page cache, so only mapped pages can be read.");
}
