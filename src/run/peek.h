/*
 * How the interpreter sees the kernel: through a tiny BPF program, which is loaded when a handler
 * first needs it. These two are the members of struct runtime_host, and ignore its data.
 */
#pragma once

#include "base/base.h"

bool peek_memory(void *data, void *to, u64 address, size_t size);
u64 peek_task(void *data);
void peek_close(void);
