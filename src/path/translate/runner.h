/* A thread as the translator sees it: entering the cache, emptying its log, and leaving. */
#pragma once

#include "path/translate/cache.h"
#include "path/translate/clock.h"

struct runner {
	struct task *task;
	struct cache *cache;
	int slot;
	struct shared_thread *shared;

	u32 tail;  /* of the log */
	u32 block; /* that the log so far leads to, or 0 if that is not known */
	u64 gs_base;
	bool is_stopping;
};

/* Sets the registers of the stopped thread so that it goes on at @entrance. */
void runner_enter(struct runner *runner, struct cache_entrance entrance);

/* Moves what the thread has logged into its stream. It may be running. */
void runner_read_log(struct runner *runner, struct path_writer *writer, struct clock *clock);

/*
 * Gives the stopped thread the registers that it would have had untraced, and brings its stream up
 * to that point. Its log must have been read. Returns whether it was in the helper.
 */
bool runner_leave(struct runner *runner);
