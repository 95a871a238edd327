/* A thread as the translator sees it: entering the cache, emptying its log, and leaving. */
#pragma once

#include "path/translate/cache.h"
#include "path/translate/clock.h"

struct cache_thread {
	struct task *task;
	struct cache *cache;
	struct path_writer *writer;
	struct clock *clock;
	int slot;
	struct shared_thread *shared;

	u32 tail;     /* of the log */
	u32 block;    /* that the log so far leads to, or 0 if that is not known */
	u64 own_base; /* the program's value of the register that points at .shared */
	bool is_stopping;
};

/* Sets the registers of the stopped thread so that it goes on at @entrance. */
void cache_thread_enter(struct cache_thread *thread, struct cache_entrance entrance);

/* Moves what the thread has logged into its stream. It may be running. */
void cache_thread_read_log(struct cache_thread *thread);

/*
 * Gives the stopped thread the registers that it would have had untraced, and brings its stream up
 * to that point. Its log must have been read. Returns whether it was in the helper.
 */
bool cache_thread_leave(struct cache_thread *thread);
