/*
 * The offsets of the kernel's members that the routines for stacks read, taken from its BTF. They
 * are link-time constants, so the verifier can check a plain load at one.
 */
#pragma once

/* The offset of a member that this kernel lacks. It is not 0, which is a real offset. */
#define MEMBER_ABSENT (~0ULL)

/*
 * X(NAME, PURPOSE, PATH...). The purposes are those of stack/block/kernel_layout.c. A member has a
 * path for each place where kernels have kept it, and the first that exists is used.
 */
#define KERNEL_LAYOUT(X)                                                                           \
	X(task_flags, FOR_ALL, "task_struct.flags")                                                \
	X(task_mm, FOR_ALL, "task_struct.mm")                                                      \
	X(mm_code, FOR_ALL, "mm_struct.start_code")                                                \
	X(task_birth, FOR_USER, "task_struct.start_time")                                          \
	X(task_execs, FOR_USER, "task_struct.self_exec_id")                                        \
	X(task_thread_pointer, FOR_USER, "task_struct.thread.fsbase",                              \
	  "task_struct.thread.uw.tp_value")                                                        \
	X(mm_code_end, FOR_USER, "mm_struct.end_code")                                             \
	X(mm_changes, OPTIONAL, "mm_struct.mm_lock_seq")                                           \
	X(mm_root, FOR_USER, "mm_struct.mm_mt.ma_root")                                            \
	X(mm_vdso, FOR_USER, "mm_struct.context.vdso")                                             \
	X(range_slots, FOR_USER, "maple_range_64.slot")                                            \
	X(allocation_range_slots, FOR_USER, "maple_arange_64.slot")                                \
	X(vma_start, FOR_USER, "vm_area_struct.vm_start")                                          \
	X(vma_end, FOR_USER, "vm_area_struct.vm_end")                                              \
	X(vma_mm, FOR_USER, "vm_area_struct.vm_mm")                                                \
	X(vma_flags, FOR_USER, "vm_area_struct.vm_flags", "vm_area_struct.flags")                  \
	X(vma_page, FOR_USER, "vm_area_struct.vm_pgoff")                                           \
	X(vma_file, FOR_USER, "vm_area_struct.vm_file")                                            \
	X(file_inode, FOR_USER, "file.f_inode")                                                    \
	X(inode_number, FOR_USER, "inode.i_ino")                                                   \
	X(inode_size, FOR_USER, "inode.i_size")                                                    \
	X(inode_seconds, FOR_USER, "inode.i_mtime.tv_sec", "inode.__i_mtime.tv_sec",               \
	  "inode.i_mtime_sec")                                                                     \
	X(inode_nanoseconds, FOR_USER, "inode.i_mtime.tv_nsec", "inode.__i_mtime.tv_nsec",         \
	  "inode.i_mtime_nsec")                                                                    \
	X(inode_block, FOR_USER, "inode.i_sb")                                                     \
	X(block_device, FOR_USER, "super_block.s_dev")                                             \
	X(task_utask, OPTIONAL, "task_struct.utask")                                               \
	X(mm_probe_area, FOR_UPROBES, "mm_struct.uprobes_state.xol_area")                          \
	X(probe_area_address, FOR_UPROBES, "xol_area.vaddr")                                       \
	X(utask_returns, FOR_UPROBES, "uprobe_task.return_instances")                              \
	X(utask_stepping, FOR_UPROBES, "uprobe_task.active_uprobe")                                \
	X(utask_address, FOR_UPROBES, "uprobe_task.vaddr")                                         \
	X(utask_slot, FOR_UPROBES, "uprobe_task.xol_vaddr")                                        \
	X(return_stack, FOR_UPROBES, "return_instance.stack")                                      \
	X(return_address, FOR_UPROBES, "return_instance.orig_ret_vaddr")                           \
	X(return_next, FOR_UPROBES, "return_instance.next")                                        \
	X(task_kretprobes, OPTIONAL, "task_struct.rethooks", "task_struct.kretprobe_instances")    \
	X(kretprobe_link, FOR_KRETPROBES, "rethook_node.llist", "kretprobe_instance.llist")        \
	X(kretprobe_address, FOR_KRETPROBES, "rethook_node.ret_addr",                              \
	  "kretprobe_instance.ret_addr")                                                           \
	X(graph_users, OPTIONAL, "fgraph_ops.idx")                                                 \
	X(task_shadow, FOR_GRAPH, "task_struct.ret_stack")                                         \
	X(task_shadow_top, FOR_GRAPH, "task_struct.curr_ret_stack")                                \
	X(shadow_address, FOR_GRAPH, "ftrace_ret_stack.ret")                                       \
	X(shadow_slot, FOR_GRAPH, "ftrace_ret_stack.retp")                                         \
	X(task_on_cpu, OPTIONAL, "task_struct.on_cpu")                                             \
	X(task_saved_stack, FOR_TASKS, "task_struct.thread.sp",                                    \
	  "task_struct.thread.cpu_context.sp")                                                     \
	X(task_saved_frame, FOR_ARM_TASKS, "task_struct.thread.cpu_context.fp")                    \
	X(task_saved_pc, FOR_ARM_TASKS, "task_struct.thread.cpu_context.pc")                       \
	X(module_orc_count, OPTIONAL, "module.arch.num_orcs")                                      \
	X(module_orc_addresses, OPTIONAL, "module.arch.orc_unwind_ip")                             \
	X(module_orc_entries, OPTIONAL, "module.arch.orc_unwind")
