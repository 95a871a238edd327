/*
 * The offsets of the kernel's members that the routines for stacks read, taken from its BTF. They
 * are link-time constants, so the verifier can check a plain load at one.
 */
#pragma once

/* The offset of a member that this kernel lacks. It is not 0, which is a real offset. */
#define MEMBER_ABSENT (~0ULL)

#define KERNEL_LAYOUT(X)                                                                           \
	X(task_flags)                                                                              \
	X(task_mm)                                                                                 \
	X(task_utask)                                                                              \
	X(task_birth)                                                                              \
	X(task_execs)                                                                              \
	X(mm_root)                                                                                 \
	X(mm_changes)                                                                              \
	X(mm_code)                                                                                 \
	X(mm_vdso)                                                                                 \
	X(mm_probe_area)                                                                           \
	X(probe_area_address)                                                                      \
	X(range_slots) /* in the two kinds of node of a maple tree */                              \
	X(allocation_range_slots)                                                                  \
	X(vma_start)                                                                               \
	X(vma_end)                                                                                 \
	X(vma_mm)                                                                                  \
	X(vma_flags)                                                                               \
	X(vma_page)                                                                                \
	X(vma_file)                                                                                \
	X(file_inode)                                                                              \
	X(inode_number)                                                                            \
	X(inode_size)                                                                              \
	X(inode_seconds)                                                                           \
	X(inode_nanoseconds)                                                                       \
	X(inode_block)                                                                             \
	X(block_device)                                                                            \
	X(utask_returns)                                                                           \
	X(utask_stepping)                                                                          \
	X(utask_address)                                                                           \
	X(utask_slot)                                                                              \
	X(return_stack)                                                                            \
	X(return_address)                                                                          \
	X(return_next)                                                                             \
	X(task_kretprobes)                                                                         \
	X(kretprobe_link)                                                                          \
	X(kretprobe_address)                                                                       \
	X(task_on_cpu)                                                                             \
	X(task_saved_stack)                                                                        \
	X(task_saved_frame)                                                                        \
	X(task_saved_pc)                                                                           \
	X(module_orc_count)                                                                        \
	X(module_orc_addresses)                                                                    \
	X(module_orc_entries)
