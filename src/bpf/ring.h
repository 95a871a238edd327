/* The reading end of a BPF ring buffer. */
#pragma once

#include "base/error.h"

/* A zeroed one is closed, and reads as empty. */
struct ring {
	int fd;
	u64 size; /* a power of two, and whole pages */
	u64 *consumed;
	const u64 *produced;
	const char *data; /* mapped twice over, so that no item wraps */
};

bool ring_open(struct ring *ring, u64 size, struct error *error);
void ring_close(struct ring *ring);

typedef void ring_taker(void *data, const void *item, size_t size);

/* Takes the items that are there now, and no later ones, so that it returns even in a flood. */
void ring_read(struct ring *ring, ring_taker *take, void *data);

/* The same, up to what ring_end() once was. It stops early at an item that is being written. */
void ring_read_to(struct ring *ring, u64 end, ring_taker *take, void *data);

/* Where the items that have been begun so far end, and whether reading has got that far. */
u64 ring_end(const struct ring *ring);
bool ring_has_passed(const struct ring *ring, u64 end);
