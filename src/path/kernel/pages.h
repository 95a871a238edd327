/* Reads the binary buffers that ftrace keeps for each CPU, and merges their records by time. */
#pragma once

#include "path/kernel/ftrace.h"

enum traced_kind {
	TRACED_ENTRY,	      /* function, depth */
	TRACED_EXIT,	      /* function, depth, calls that were too deep so far */
	TRACED_CALL,	      /* function, return address */
	TRACED_SYSCALL_ENTRY, /* number */
	TRACED_SYSCALL_EXIT,
	TRACED_FAULT, /* address */
	TRACED_PROBE, /* site, value */
	TRACED_LOST,  /* the time at which the loss ended; it belongs to no thread */
};

struct traced {
	u64 time;
	u64 order; /* among those of the same time */
	u64 fields[3];
	u8 *rest; /* see .keeps_rest. It lasts until the next pages_read() */
	u32 tid;
	enum traced_kind kind : 8;
	bool is_in_interrupt;
};

/* Starts zeroed. Fill in the layouts of the events that are wanted. */
struct pages {
	struct ftrace_layout layouts[TRACED_LOST];
	bool keeps_rest[TRACED_LOST]; /* a copy of the record from its last field on */
	VEC(int) files;
	size_t page_size;
	u8 *page;

	VEC(struct traced) records;
	size_t taken;
	u64 record_count;
	u64 read_until; /* nothing earlier is still to come */
};

/* Adds the buffers of @ftrace to those that are read. */
bool pages_open(struct pages *pages, const struct ftrace *ftrace, struct error *error);
void pages_close(struct pages *pages);

/* Reads what has happened so far. Each thread's records then come in order, with none left out. */
void pages_read(struct pages *pages);
const struct traced *pages_next(struct pages *pages);

/* The two halves of pages_read(). The first gives the time of the page's last record. */
u64 pages_add(struct pages *pages, const u8 *page, size_t size);
void pages_sort(struct pages *pages, u64 until);
