/* Rewrites the program's instructions so that they do the same from inside the cache. */
#pragma once

#include "path/translate/cache.h"

/* Emits a block and its exits. Returns NULL if the instruction at @address must be stepped. */
struct block *block_translate(struct cache *cache, int tid, const struct space_mapping *mapping,
			      u64 address);
