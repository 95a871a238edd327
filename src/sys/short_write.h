/*
 * A ptrace stop cuts short a blocking write that has written a part. The thread can write the rest
 * itself, in a *finisher*: a few bytes of code that are never unmapped, so that it needs no tracer
 * by the time that the write ends.
 */
#pragma once

#include "sys/cut_call.h"

/* Those of one process. On aarch64 no register is free to return by, so each has one way back. */
struct write_finishers {
	struct write_finisher {
		u64 address, way_back;
	} items[16];
	size_t count;
};

struct stopped_writer {
	int tid, memory_fd;
	struct user_regs_struct *registers;
	struct cut_call *call;
	struct write_finishers *finishers;

	/* Maps code at the free page @address, or anywhere if that is 0. Gives where, or 0. */
	u64 (*map)(void *data, u64 address, const void *code, size_t size);
	void *data;
};

/* Whether the thread is about to return from such a write. */
bool short_write_is_pending(const struct stopped_writer *writer);

/* Changes its registers so that it writes the rest first. */
bool short_write_finish(const struct stopped_writer *writer);

/* At a later stop, changes them back, as if its own call had written all that has been. */
bool short_write_return(const struct stopped_writer *writer);
