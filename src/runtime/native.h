/* What the natively compiled runtime needs from the session, in place of the kernel's helpers. */
#pragma once

#include "abi/routines.h"

extern char *runtime_heap;
extern struct settings runtime_settings;

struct runtime_host {
	void *data;

	/* Takes a handler's records. */
	void (*output)(void *data, const void *records, size_t size);

	/* Reads kernel memory, and finds spile's own task_struct: false and 0 when it cannot. */
	bool (*read_kernel)(void *data, void *to, u64 address, size_t size);
	u64 (*task)(void *data);
	u64 (*jiffies)(void *data);
};

extern struct runtime_host runtime_host;

struct trace;
struct trace_frame;

/* For a script that takes stacks: the block of abi/stacks.h, and what names the interpreter's. */
struct runtime_stacks {
	char *memory;
	void *data;
	bool (*locate)(void *data, struct trace_frame *frame);
	void (*spell)(void *data, const struct trace *trace, u64 style, u64 limit, ref result);
};

extern struct runtime_stacks runtime_stacks;

/* The key by which handlers know the file that spile itself has mapped at @address; or 0. */
u64 runtime_mapped_file_key(u64 address);

/*
 * Reads traced memory, where user space is spile's own. On a fault, zeroes @to and returns false.
 */
bool runtime_read(enum address_space space, void *to, u64 address, size_t size);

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
