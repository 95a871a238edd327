/* Finds, in the kernel's BTF, the members of abi/kernel_layout.h. */
#include <unistd.h>

#include "base/file.h"
#include "stack/block/block.h"

enum {
	USUAL_KERNEL_FRAMES = 127,
	ARM_ADDRESS_BITS = 48,
};

/* What cannot be done without a member. */
enum purpose {
	OPTIONAL, /* nothing: the code that reads it tests HAS_MEMBER() first */
	FOR_ALL,
	FOR_USER,
	FOR_UPROBES,	/* user stacks, if the kernel has uprobes */
	FOR_KRETPROBES, /* kernel stacks, if the kernel has return probes */
	FOR_TASKS,
	FOR_ARM_TASKS,
};

#define FIELD(field) offsetof(struct settings, field)

static const struct kernel_member {
	size_t field;
	enum purpose purpose;
	const char *
		paths[3]; /* STRUCT.MEMBER..., in each form that it has had; the first found wins */
} members[] = {
	{ FIELD(task_flags), FOR_ALL, { "task_struct.flags" } },
	{ FIELD(task_mm), FOR_ALL, { "task_struct.mm" } },
	{ FIELD(mm_code), FOR_ALL, { "mm_struct.start_code" } },

	{ FIELD(task_birth), FOR_USER, { "task_struct.start_time" } },
	{ FIELD(task_execs), FOR_USER, { "task_struct.self_exec_id" } },
	{ FIELD(mm_changes), OPTIONAL, { "mm_struct.mm_lock_seq" } },
	{ FIELD(mm_root), FOR_USER, { "mm_struct.mm_mt.ma_root" } },
	{ FIELD(mm_vdso), FOR_USER, { "mm_struct.context.vdso" } },
	{ FIELD(range_slots), FOR_USER, { "maple_range_64.slot" } },
	{ FIELD(allocation_range_slots), FOR_USER, { "maple_arange_64.slot" } },
	{ FIELD(vma_start), FOR_USER, { "vm_area_struct.vm_start" } },
	{ FIELD(vma_end), FOR_USER, { "vm_area_struct.vm_end" } },
	{ FIELD(vma_mm), FOR_USER, { "vm_area_struct.vm_mm" } },
	{ FIELD(vma_flags), FOR_USER, { "vm_area_struct.vm_flags", "vm_area_struct.flags" } },
	{ FIELD(vma_page), FOR_USER, { "vm_area_struct.vm_pgoff" } },
	{ FIELD(vma_file), FOR_USER, { "vm_area_struct.vm_file" } },
	{ FIELD(file_inode), FOR_USER, { "file.f_inode" } },
	{ FIELD(inode_number), FOR_USER, { "inode.i_ino" } },
	{ FIELD(inode_size), FOR_USER, { "inode.i_size" } },
	{ FIELD(inode_seconds),
	  FOR_USER,
	  { "inode.i_mtime.tv_sec", "inode.__i_mtime.tv_sec", "inode.i_mtime_sec" } },
	{ FIELD(inode_nanoseconds),
	  FOR_USER,
	  { "inode.i_mtime.tv_nsec", "inode.__i_mtime.tv_nsec", "inode.i_mtime_nsec" } },
	{ FIELD(inode_block), FOR_USER, { "inode.i_sb" } },
	{ FIELD(block_device), FOR_USER, { "super_block.s_dev" } },

	{ FIELD(task_utask), OPTIONAL, { "task_struct.utask" } },
	{ FIELD(mm_probe_area), FOR_UPROBES, { "mm_struct.uprobes_state.xol_area" } },
	{ FIELD(probe_area_address), FOR_UPROBES, { "xol_area.vaddr" } },
	{ FIELD(utask_returns), FOR_UPROBES, { "uprobe_task.return_instances" } },
	{ FIELD(utask_stepping), FOR_UPROBES, { "uprobe_task.active_uprobe" } },
	{ FIELD(utask_address), FOR_UPROBES, { "uprobe_task.vaddr" } },
	{ FIELD(utask_slot), FOR_UPROBES, { "uprobe_task.xol_vaddr" } },
	{ FIELD(return_stack), FOR_UPROBES, { "return_instance.stack" } },
	{ FIELD(return_address), FOR_UPROBES, { "return_instance.orig_ret_vaddr" } },
	{ FIELD(return_next), FOR_UPROBES, { "return_instance.next" } },

	{ FIELD(task_kretprobes),
	  OPTIONAL,
	  { "task_struct.rethooks", "task_struct.kretprobe_instances" } },
	{ FIELD(kretprobe_link),
	  FOR_KRETPROBES,
	  { "rethook_node.llist", "kretprobe_instance.llist" } },
	{ FIELD(kretprobe_address),
	  FOR_KRETPROBES,
	  { "rethook_node.ret_addr", "kretprobe_instance.ret_addr" } },

	{ FIELD(task_on_cpu), OPTIONAL, { "task_struct.on_cpu" } },
	{ FIELD(task_saved_stack),
	  FOR_TASKS,
	  { "task_struct.thread.sp", "task_struct.thread.cpu_context.sp" } },
	{ FIELD(task_saved_frame), FOR_ARM_TASKS, { "task_struct.thread.cpu_context.fp" } },
	{ FIELD(task_saved_pc), FOR_ARM_TASKS, { "task_struct.thread.cpu_context.pc" } },
	{ FIELD(module_orc_count), OPTIONAL, { "module.arch.num_orcs" } },
	{ FIELD(module_orc_addresses), OPTIONAL, { "module.arch.orc_unwind_ip" } },
	{ FIELD(module_orc_entries), OPTIONAL, { "module.arch.orc_unwind" } },
};

/* The offset in @member is from the start of the struct that @path begins with. */
static bool find_path(struct type_source *types, const char *path, struct member *member)
{
	AUTO_FREE char *parts = xstrdup(path);
	char *rest = parts;
	u64 bit_offset = 0;

	member->type = types->find(types, CTYPE_STRUCT, strsep(&rest, "."));
	for (; rest; bit_offset += member->bit_offset)
		if (!member->type || !type_find_member(member->type, strsep(&rest, "."), member))
			return false;
	member->bit_offset = bit_offset;
	return true;
}

static u64 find_offset(struct type_source *types, const struct kernel_member *wanted)
{
	struct member member;

	for (size_t i = 0; i < ARRAY_SIZE(wanted->paths) && wanted->paths[i]; i++)
		if (find_path(types, wanted->paths[i], &member))
			return member.bit_offset / 8;
	return MEMBER_ABSENT;
}

/* An optional member comes before those that it makes necessary, so @settings has it by now. */
static bool is_required(enum purpose purpose, const struct stack_needs *needs,
			const struct settings *settings)
{
	switch (purpose) {
	case FOR_USER:
		return needs->names[SPACE_USER];
	case FOR_UPROBES:
		return needs->unwinds && settings->task_utask != MEMBER_ABSENT;
	case FOR_KRETPROBES:
		return needs->symbols[SPACE_KERNEL] && settings->task_kretprobes != MEMBER_ABSENT;
	case FOR_TASKS:
		return needs->tasks;
	case FOR_ARM_TASKS:
		return needs->tasks && settings->machine == UNWIND_AARCH64;
	default:
		return purpose == FOR_ALL;
	}
}

static bool refuse(const struct kernel_member *absent, struct error *error)
{
	error_set(error, 0, "cannot take stacks: this kernel has no %s", absent->paths[0]);
	for (size_t i = 1; i < ARRAY_SIZE(absent->paths) && absent->paths[i]; i++)
		error_append(error, " or %s", absent->paths[i]);
	return false;
}

static u64 kernel_frame_limit(void)
{
	AUTO_TEXT struct text text = {};
	struct error ignored;

	if (!file_read("/proc/sys/kernel/perf_event_max_stack", &text, &ignored))
		return USUAL_KERNEL_FRAMES;
	return MIN(strtoull(text_string(&text), NULL, 10), SHORT_TRACE_LIMIT);
}

bool stack_block_describe_kernel(struct stack_block *block, struct type_source *types,
				 const struct stack_needs *needs, struct settings *settings,
				 struct error *error)
{
	struct stack_memory *memory = block->memory;
	struct member member;

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		u64 *offset = (u64 *)((char *)settings + members[i].field);

		*offset = find_offset(types, &members[i]);
		if (*offset == MEMBER_ABSENT && is_required(members[i].purpose, needs, settings))
			return refuse(&members[i], error);
	}

	/* Only a kernel that unwinds by ORC has this member of struct unwind_state. */
	if (find_path(types, "unwind_state.full_regs", &member) &&
	    find_path(types, "orc_entry.type", &member))
		memory->orc.type_mask = (1U << member.bit_size) - 1;
	memory->kernel_frame_limit = kernel_frame_limit();
	memory->page_size = getpagesize();
	memory->address_mask =
		settings->machine == UNWIND_AARCH64 ? (1ULL << ARM_ADDRESS_BITS) - 1 : UINT64_MAX;
	return true;
}
