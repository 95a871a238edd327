/*
 * A *trace* is a copy of a hot path: blocks that run on into each other, through calls, returns and
 * the usual targets of other branches, and log one word for it all. An exit of a trace that turns
 * out to be hot gets a trace of its own in the same tree. The threads' logs say what is hot, so
 * nothing is counted in the process.
 */
#pragma once

#include "path/translate/cache.h"

/* Whether it is time for a sample, and @count words are enough for one. */
bool trace_wants_sample(const struct cache *cache, size_t count);

/* Looks at some words of a log, and may make traces. @tid is any thread of the space. */
void trace_sample(struct cache *cache, int tid, const volatile u32 *words, size_t count);
