/*
 * Keeps the events of a thread that lie inside calls of the chosen functions, and perhaps only of
 * the slow ones. It follows calls and returns to find where each ends.
 */
#pragma once

#include "path/tracer/options.h"
#include "path/tracer/task.h"
#include "path/within/chosen.h"

/* What the filters of a recording share. Starts zeroed, but for the first three. */
struct call_filters {
	struct path_writer *writer;
	const struct record_options *options;
	struct chosen_files *chosen;
	VEC(u8) entries; /* by edge: whether it enters a chosen function, or 0 until it is known */
	struct map landings; /* by edge: the function in whose middle it lands */
	u64 oversized;	     /* calls that were kept because they were too long to hold back */
};

void call_filters_free(struct call_filters *filters);

/* Puts a filter in the place of the thread's stream. It is freed when that is closed. */
struct call_filter *call_filter_create(struct call_filters *filters, struct task *task);

/* The stopped thread is at the start of a chosen function, which is at @address. */
void call_filter_arrive(struct call_filter *filter, u64 address);

/*
 * Whether the thread is better left in the recorder's hands, at a stop. It is inside a call, or has
 * not yet spent as much outside as leaving and coming back would cost.
 */
bool call_filter_keeps_thread(struct call_filter *filter);

/* The thread is about to be freed. */
void call_filter_forget_thread(struct call_filter *filter);
