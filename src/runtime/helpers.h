/* The kernel's BPF helpers that the runtime calls. Their numbers are part of the kernel's ABI. */
#pragma once

#include "abi/types.h"

#define HELPER(number, result, name, ...)                                                          \
	static result (*const name)(__VA_ARGS__) __attribute__((unused)) = (void *)(number)

HELPER(1, void *, bpf_map_lookup_elem, void *map, const void *key);
HELPER(2, long, bpf_map_update_elem, void *map, const void *key, const void *value, u64 flags);
HELPER(3, long, bpf_map_delete_elem, void *map, const void *key);
HELPER(5, u64, bpf_ktime_get_ns, void);
HELPER(7, u32, bpf_get_prandom_u32, void);
HELPER(8, u32, bpf_get_smp_processor_id, void);
HELPER(14, u64, bpf_get_current_pid_tgid, void);
HELPER(15, u64, bpf_get_current_uid_gid, void);
HELPER(16, long, bpf_get_current_comm, void *buffer, u32 size);
HELPER(35, u64, bpf_get_current_task, void);
HELPER(112, long, bpf_probe_read_user, void *to, u32 size, const void *from);
HELPER(113, long, bpf_probe_read_kernel, void *to, u32 size, const void *from);
HELPER(114, long, bpf_probe_read_user_str, void *to, u32 size, const void *from);
HELPER(115, long, bpf_probe_read_kernel_str, void *to, u32 size, const void *from);
HELPER(118, u64, bpf_jiffies64, void);
HELPER(130, long, bpf_ringbuf_output, void *ring, void *data, u64 size, u64 flags);
HELPER(134, u64, bpf_ringbuf_query, void *ring, u64 flags);
HELPER(158, void *, bpf_get_current_task_btf, void);
HELPER(175, const void *, bpf_task_pt_regs, void *task);
HELPER(180, long, bpf_find_vma, void *task, u64 address, void *look, void *argument, u64 flags);
HELPER(164, long, bpf_for_each_map_elem, void *map, void *visit, void *argument, u64 flags);
HELPER(181, long, bpf_loop, u32 rounds, void *step, void *argument, u64 flags);
HELPER(191, long, bpf_copy_from_user_task, void *to, u32 size, const void *from, void *task,
       u64 flags);
