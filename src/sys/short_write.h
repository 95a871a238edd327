/*
 * A ptrace stop cuts short a blocking write that has written a part. The thread can write the rest
 * itself, in a few bytes of code that are never unmapped, so that it needs no tracer by the time
 * that the write ends. On aarch64 no register is free to return by, so no write is found there.
 */
#pragma once

#include "sys/tracee.h"

struct stopped_writer {
	int tid, memory_fd;
	u64 finisher; /* where its process has short_write_code; or 0 */
	struct user_regs_struct *registers;
};

extern const u8 short_write_code[];
extern const size_t short_write_code_size;

/* Whether the thread is about to return from such a write. */
bool short_write_is_pending(const struct stopped_writer *writer);

/* Changes its registers so that it writes the rest first. */
bool short_write_finish(const struct stopped_writer *writer);

/* At a later stop, changes them back, as if its own call had written all that has been. */
bool short_write_return(const struct stopped_writer *writer);
