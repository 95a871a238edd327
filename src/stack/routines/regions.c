/*
 * From an address of the current process to a file and an offset, by reading the kernel's own tree
 * of mappings. So no table is kept for each process, and one that has just started is unwound as
 * soon as its files are known. It takes no lock, so it checks each area that it finds.
 */
#include "stack/routines/routines.h"

/* How the kernel codes a pointer to a node of a maple tree. */
enum {
	MAPLE_NODE_SIZE = 256,
	MAPLE_ROOT_BIT = 2,
	MAPLE_TYPE_SHIFT = 3,
	MAPLE_LEAF = 1,
	MAPLE_RANGE = 2,
	MAPLE_ALLOCATION_RANGE = 3,
	MAPLE_PIVOT_LIMIT = 15,
	MAPLE_DEPTH_LIMIT = 8,
};

/* What find_area() returns in place of an address. */
enum {
	STACK_AREA_NONE,
	STACK_AREA_UNSURE
};

enum {
	VM_EXEC = 4
};

/* The child of a node that covers @address, or STACK_AREA_UNSURE. */
ROUTINE rt_stack_descend(u64 place, u64 node, u64 address)
{
	struct stack_work *work = stack_at(place);
	u64 type = node >> MAPLE_TYPE_SHIFT & 15, index;
	u64 slots = type == MAPLE_ALLOCATION_RANGE ? LAYOUT(allocation_range_slots) :
						     LAYOUT(range_slots);

	if (type < MAPLE_LEAF || type > MAPLE_ALLOCATION_RANGE ||
	    bpf_probe_read_kernel(work->words, MAPLE_NODE_SIZE,
				  (const void *)(node & -(u64)MAPLE_NODE_SIZE)))
		return STACK_AREA_UNSURE;

	/* Pivots follow the first word. Each is the last address of its slot, and 0 is none. */
	for (index = 0; index < MAPLE_PIVOT_LIMIT && (2 + index) * sizeof(u64) <= slots; index++)
		if (work->words[1 + index] >= address || (index && !work->words[1 + index]))
			break;
	return *(const u64 *)stack_at(WORK_FIELD(place, words) + slots + index * sizeof(u64));
}

/* The vm_area_struct of @address in the work's .mm, or STACK_AREA_NONE or STACK_AREA_UNSURE. */
INLINE u64 find_area(u64 place, u64 address)
{
	u64 mm = ((const struct stack_work *)stack_at(place))->mm;
	u64 node = kernel_word(mm + LAYOUT(mm_root));

	if (!(node & MAPLE_ROOT_BIT))
		return STACK_AREA_UNSURE;
	for (int depth = 0; depth < MAPLE_DEPTH_LIMIT; depth++) {
		u64 child = rt_stack_descend(place, node, address);

		if ((node >> MAPLE_TYPE_SHIFT & 15) != MAPLE_LEAF) {
			node = child;
			continue;
		}
		if (!child || (kernel_word(child + LAYOUT(vma_mm)) == mm &&
			       kernel_word(child + LAYOUT(vma_start)) <= address &&
			       kernel_word(child + LAYOUT(vma_end)) > address))
			return child;
		break;
	}
	return STACK_AREA_UNSURE;
}

ROUTINE rt_stack_area_end(u64 place, u64 address)
{
	u64 area = find_area(place, address);

	return area > STACK_AREA_UNSURE ? kernel_word(area + LAYOUT(vma_end)) : UINT64_MAX;
}

/* The struct file that is mapped at @address, or 0. */
INLINE u64 file_at(u64 place, u64 address)
{
	u64 area = find_area(place, address);

	return area > STACK_AREA_UNSURE ? kernel_word(area + LAYOUT(vma_file)) : 0;
}

/* Whether anonymous code lies where a file's should. Only spile can tell (symbols/moved.h). */
INLINE bool may_be_moved(u64 place, const struct unwind_region *region)
{
	u64 mm = ((const struct stack_work *)stack_at(place))->mm;
	u64 before = file_at(place, region->start - 1);

	return (before && before == file_at(place, region->end)) ||
	       (region->start < kernel_word(mm + LAYOUT(mm_code_end)) &&
		region->end > kernel_word(mm + LAYOUT(mm_code)));
}

/*
 * A hash that identifies a file, and changes when the file is rewritten. To get the same key in
 * user space, spile maps the file and runs this natively on its own address space.
 */
ROUTINE rt_stack_file_key(u64 file)
{
	u64 inode = kernel_word(file + LAYOUT(file_inode));
	u64 block = kernel_word(inode + LAYOUT(inode_block));
	u64 key = mix(SETTING(seed), kernel_word(inode + LAYOUT(inode_number)));

	key = mix(key, kernel_word(inode + LAYOUT(inode_size)));
	key = mix(key, kernel_word(inode + LAYOUT(inode_seconds)));
	key = mix(key, kernel_word(block + LAYOUT(block_device)) << 32 |
			       (u32)kernel_word(inode + LAYOUT(inode_nanoseconds)));
	return key | 1;
}

/* Fills the struct unwind_region at @result, or returns the ending that says why not. */
ROUTINE rt_stack_find_region(u64 place, u64 address, u64 result, u64 must_be_code)
{
	struct unwind_region *region = stack_at(result);
	u64 area = find_area(place, address);

	if (area == STACK_AREA_UNSURE)
		return ENDING_NO_TABLE;
	if (area == STACK_AREA_NONE ||
	    (must_be_code && !(kernel_word(area + LAYOUT(vma_flags)) & VM_EXEC)))
		return ENDING_NOT_CODE;

	u64 file = kernel_word(area + LAYOUT(vma_file));

	region->start = kernel_word(area + LAYOUT(vma_start));
	region->end = kernel_word(area + LAYOUT(vma_end));
	region->offset = region->object = 0;
	if (file) {
		u64 key = rt_stack_file_key(file);
		const struct stack_file *slot = NULL;

		for (u64 i = 0; i < STACK_FILE_PROBES && (!slot || slot->key != key); i++)
			slot = &stack_memory()->files[STACK_FILE_SLOT(key, i)];
		if (READ_ONCE(slot->key) != key)
			return ENDING_NO_TABLE;
		region->object = slot->object;
		region->offset = kernel_word(area + LAYOUT(vma_page)) * stack_memory()->page_size;
	} else if (region->start == kernel_word(((const struct stack_work *)stack_at(place))->mm +
						LAYOUT(mm_vdso))) {
		region->object = STACK_OBJECT_VDSO;
	} else if (may_be_moved(place, region)) {
		return ENDING_NO_TABLE;
	}

	const struct stack_object *object =
		stack_at(offsetof(struct stack_memory, objects) + region->object * sizeof(*object));

	region->table = object->table;
	region->vm_layout = object->vm_layout;
	return ENDING_NOT_YET;
}

#ifndef __bpf__

u64 runtime_mapped_file_key(u64 address)
{
	u64 place = work_of(0);
	struct stack_work *work = stack_at(place);

	work->mm = kernel_word(bpf_get_current_task() + LAYOUT(task_mm));

	u64 area = find_area(place, address);

	return area > STACK_AREA_UNSURE ? rt_stack_file_key(kernel_word(area + LAYOUT(vma_file))) :
					  0;
}

#endif
