/*
 * How the interpreter sees the kernel: through a tiny BPF program, which is loaded when a handler
 * first needs it. These three are members of struct runtime_host, and ignore its data.
 */
#pragma once

#include "provider/provider.h"

bool peek_memory(void *data, void *to, u64 address, size_t size);
u64 peek_task(void *data);
u64 peek_jiffies(void *data);
void peek_close(void);

/* A word of the kernel's, and one that is a member of the struct at @address; 0 for any failure. */
u64 peek_word(u64 address);
u64 peek_member(struct resolver *resolver, u64 address, const char *type_name, const char *member);

/* The struct file of one of spile's descriptors. */
u64 peek_file(struct resolver *resolver, int fd);

/* spile's own struct pid, with the namespace that it was started in and the depth of that. */
struct own_pid {
	u64 address, namespace;
	u32 level;
};

bool peek_own_pid(struct resolver *resolver, struct own_pid *pid);
