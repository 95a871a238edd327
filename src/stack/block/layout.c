/* Finds in the kernel's BTF the members that the routines for stacks read. */
#include <unistd.h>

#include "base/file.h"
#include "provider/place/kernel_types.h"
#include "stack/block/block.h"

enum {
	USUAL_KERNEL_FRAMES = 127,
	ARM_ADDRESS_BITS = 48,
};

enum need {
	OPTIONAL, /* it is of a feature that a kernel can be built without */
	FOR_USER,
};

#define FIELD(field) offsetof(struct settings, field)

/* Where kernels differ, a field has a row for each, and only the last has a need. */
static const struct row {
	size_t field;
	const char *type, *path;
	enum need need;
} rows[] = {
	{ FIELD(task_flags), "task_struct", "flags", FOR_USER },
	{ FIELD(task_mm), "task_struct", "mm", FOR_USER },
	{ FIELD(task_birth), "task_struct", "start_time", FOR_USER },
	{ FIELD(task_execs), "task_struct", "self_exec_id", FOR_USER },
	{ FIELD(mm_changes), "mm_struct", "mm_lock_seq", OPTIONAL },
	{ FIELD(mm_root), "mm_struct", "mm_mt.ma_root", FOR_USER },
	{ FIELD(mm_code), "mm_struct", "start_code", FOR_USER },
	{ FIELD(mm_vdso), "mm_struct", "context.vdso", FOR_USER },
	{ FIELD(range_slots), "maple_range_64", "slot", FOR_USER },
	{ FIELD(allocation_range_slots), "maple_arange_64", "slot", FOR_USER },
	{ FIELD(vma_start), "vm_area_struct", "vm_start", FOR_USER },
	{ FIELD(vma_end), "vm_area_struct", "vm_end", FOR_USER },
	{ FIELD(vma_mm), "vm_area_struct", "vm_mm", FOR_USER },
	{ FIELD(vma_flags), "vm_area_struct", "vm_flags", OPTIONAL },
	{ FIELD(vma_flags), "vm_area_struct", "flags", FOR_USER },
	{ FIELD(vma_page), "vm_area_struct", "vm_pgoff", FOR_USER },
	{ FIELD(vma_file), "vm_area_struct", "vm_file", FOR_USER },
	{ FIELD(file_inode), "file", "f_inode", FOR_USER },
	{ FIELD(inode_number), "inode", "i_ino", FOR_USER },
	{ FIELD(inode_size), "inode", "i_size", FOR_USER },
	{ FIELD(inode_seconds), "inode", "i_mtime.tv_sec", OPTIONAL },
	{ FIELD(inode_seconds), "inode", "__i_mtime.tv_sec", OPTIONAL },
	{ FIELD(inode_seconds), "inode", "i_mtime_sec", FOR_USER },
	{ FIELD(inode_nanoseconds), "inode", "i_mtime.tv_nsec", OPTIONAL },
	{ FIELD(inode_nanoseconds), "inode", "__i_mtime.tv_nsec", OPTIONAL },
	{ FIELD(inode_nanoseconds), "inode", "i_mtime_nsec", FOR_USER },
	{ FIELD(inode_block), "inode", "i_sb", FOR_USER },
	{ FIELD(block_device), "super_block", "s_dev", FOR_USER },

	{ FIELD(task_utask), "task_struct", "utask", OPTIONAL },
	{ FIELD(mm_probe_area), "mm_struct", "uprobes_state.xol_area", OPTIONAL },
	{ FIELD(probe_area_address), "xol_area", "vaddr", OPTIONAL },
	{ FIELD(utask_returns), "uprobe_task", "return_instances", OPTIONAL },
	{ FIELD(utask_stepping), "uprobe_task", "active_uprobe", OPTIONAL },
	{ FIELD(utask_address), "uprobe_task", "vaddr", OPTIONAL },
	{ FIELD(utask_slot), "uprobe_task", "xol_vaddr", OPTIONAL },
	{ FIELD(return_function), "return_instance", "func", OPTIONAL },
	{ FIELD(return_stack), "return_instance", "stack", OPTIONAL },
	{ FIELD(return_address), "return_instance", "orig_ret_vaddr", OPTIONAL },
	{ FIELD(return_next), "return_instance", "next", OPTIONAL },

	{ FIELD(task_kretprobes), "task_struct", "rethooks", OPTIONAL },
	{ FIELD(task_kretprobes), "task_struct", "kretprobe_instances", OPTIONAL },
	{ FIELD(kretprobe_link), "rethook_node", "llist", OPTIONAL },
	{ FIELD(kretprobe_link), "kretprobe_instance", "llist", OPTIONAL },
	{ FIELD(kretprobe_address), "rethook_node", "ret_addr", OPTIONAL },
	{ FIELD(kretprobe_address), "kretprobe_instance", "ret_addr", OPTIONAL },

	{ FIELD(task_on_cpu), "task_struct", "on_cpu", OPTIONAL },
	{ FIELD(task_saved_stack), "task_struct", "thread.sp", OPTIONAL },
	{ FIELD(task_saved_stack), "task_struct", "thread.cpu_context.sp", OPTIONAL },
	{ FIELD(task_saved_frame), "task_struct", "thread.cpu_context.fp", OPTIONAL },
	{ FIELD(task_saved_pc), "task_struct", "thread.cpu_context.pc", OPTIONAL },
	{ FIELD(module_orc_count), "module", "arch.num_orcs", OPTIONAL },
	{ FIELD(module_orc_addresses), "module", "arch.orc_unwind_ip", OPTIONAL },
	{ FIELD(module_orc_entries), "module", "arch.orc_unwind", OPTIONAL },
};

/* Follows members with dots between. Their offset is from the start of the struct. */
static bool find_path(struct btf_file *btf, const char *name, const char *path,
		      struct member *member)
{
	struct type_source *types = btf_types(btf);
	AUTO_FREE char *parts = xstrdup(path);
	u64 bit_offset = 0;

	member->type = types->find(types, CTYPE_STRUCT, name);
	for (char *rest = parts; rest; bit_offset += member->bit_offset)
		if (!member->type || !type_find_member(member->type, strsep(&rest, "."), member))
			return false;
	member->bit_offset = bit_offset;
	return true;
}

static u64 kernel_frame_limit(void)
{
	AUTO_TEXT struct text text = {};
	struct error ignored;

	if (!file_read("/proc/sys/kernel/perf_event_max_stack", &text, &ignored))
		return USUAL_KERNEL_FRAMES;
	return MIN(strtoull(text_string(&text), NULL, 10), SHORT_TRACE_LIMIT);
}

bool stack_block_describe_kernel(struct stack_block *block, struct settings *settings,
				 struct resolver *resolver, bool for_user, struct error *error)
{
	struct stack_memory *memory = block->memory;
	struct btf_file *btf = kernel_btf(resolver, NULL, error);
	struct member member;

	if (!btf)
		return false;
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		u64 *field = (u64 *)((char *)settings + row->field);

		if (*field)
			continue;
		if (find_path(btf, row->type, row->path, &member))
			*field = member.bit_offset / 8;
		else if (for_user && row->need == FOR_USER)
			return fail(error,
				    "cannot take user stacks: this kernel's struct %s has no %s",
				    row->type, row->path);
	}
	if (find_path(btf, "unwind_state", "full_regs", &member) &&
	    find_path(btf, "orc_entry", "type", &member))
		memory->orc.type_mask = (1U << member.bit_size) - 1;
	memory->kernel_frame_limit = kernel_frame_limit();
	memory->page_size = getpagesize();
	memory->address_mask =
		UNWIND_HOST == UNWIND_AARCH64 ? (1ULL << ARM_ADDRESS_BITS) - 1 : UINT64_MAX;
	return true;
}
