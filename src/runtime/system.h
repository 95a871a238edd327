/*
 * What routines need of the system when they are machine code. runtime/native.c has these for spile
 * itself, and agent/ for a traced process.
 */
#pragma once

#include "abi/routines.h"

/* What the agent has in place of current_runtime. */
struct agent_runtime {
	char *heap;
	struct settings settings;
};

/* Reads traced memory. A fault zeroes @to and gives false. */
bool runtime_read(enum address_space space, void *to, u64 address, size_t size);

/* Sends the records that @frame has gathered, and says whether there was room. */
bool runtime_send(ref frame, const void *records, u64 size);

/* These stand in for the BPF helpers of the same names. */
u64 bpf_ktime_get_ns(void);
u64 bpf_jiffies64(void);
u32 bpf_get_prandom_u32(void);
u32 bpf_get_smp_processor_id(void);
u64 bpf_get_current_pid_tgid(void);
u64 bpf_get_current_uid_gid(void);
u64 bpf_get_current_task(void);
long bpf_get_current_comm(void *buffer, u32 size);
long bpf_probe_read_user(void *to, u32 size, const void *from);
long bpf_probe_read_kernel(void *to, u32 size, const void *from);
long bpf_probe_read_user_str(void *to, u32 size, const void *from);
long bpf_probe_read_kernel_str(void *to, u32 size, const void *from);
