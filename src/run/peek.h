/*
 * Reads the kernel's memory from user space, through a tiny BPF program. That is loaded when first
 * needed, and lasts as long as the resolver.
 */
#pragma once

#include "provider/provider.h"

/* For struct runtime_host. */
bool peek_memory(void *resolver, void *to, u64 address, size_t size);
u64 peek_task(void *resolver);
u64 peek_jiffies(void *resolver);

/* A word of the kernel's, and one that is a member of the struct at @address; 0 for any failure. */
u64 peek_word(struct resolver *resolver, u64 address);
u64 peek_member(struct resolver *resolver, u64 address, const char *type_name, const char *member);

/* How far into a task's kernel stack its user registers are saved. */
u64 peek_registers_offset(struct resolver *resolver);

/* The struct file of one of spile's descriptors. */
u64 peek_file(struct resolver *resolver, int fd);

/* spile's own struct pid, with the namespace that it was started in and the depth of that. */
struct own_pid {
	u64 address, namespace;
	u32 level;
};

bool peek_own_pid(struct resolver *resolver, struct own_pid *pid);

/*
 * per_cpu.c: the kernel address of an array that has, for each possible CPU, what to add to a
 * per-CPU pointer. It lasts as long as @resolver. 0 if the running kernel cannot be asked.
 */
u64 per_cpu_offsets(struct resolver *resolver);
