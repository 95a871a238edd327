/*
 * The tracker: which file a process had at an address at some time. It answers after the process
 * has exited or run another program, and opens files through that process's mount namespace.
 * What has ended is forgotten after a while, so its memory does not grow with the processes seen.
 */
#pragma once

#include "symbols/mapped.h"
#include "symbols/symbol.h"
#include "sys/process_events.h"

struct tracker;

/* Starts with no events, and learns of a process from /proc when first asked about it. */
struct tracker *tracker_create(struct mapped_files *files);
void tracker_destroy(struct tracker *tracker);

/* Has it call @mapped with each mapping of code that it learns of, by an event or by a scan. */
typedef void tracker_visitor(void *data, int pid, const struct maps_entry *mapping);
void tracker_watch(struct tracker *tracker, tracker_visitor *mapped, void *data);

/* Reads the mappings that a process has now; with -1, those of every process. */
void tracker_scan(struct tracker *tracker, int pid);

/* Reads them again, for a process whose changes no event reports. */
void tracker_rescan(struct tracker *tracker, int pid);

/* Takes in an event. Events come in order of time. */
void tracker_apply(struct tracker *tracker, const struct process_event *event);

/* Whether events or a scan have told it of @pid. */
bool tracker_knows(const struct tracker *tracker, int pid);

struct tracked_region {
	u64 start, end;
	u64 offset;	  /* of its start, in the file */
	const char *path; /* NULL for anonymous memory; valid until the tracker next changes */
	struct mapped_file *file; /* NULL too when the file has gone or changed */
};

/* Finds the executable mapping that contained @address at @time, on the monotonic clock. */
bool tracker_find(struct tracker *tracker, int pid, u64 time, u64 address,
		  struct tracked_region *region);

/* The same for any process that is remembered. False unless all that map @address agree. */
bool tracker_find_anywhere(struct tracker *tracker, u64 address, struct tracked_region *region);

/* Opens every file of the program that a process was running at @time. */
void tracker_open_files(struct tracker *tracker, int pid, u64 time);

/*
 * The name in the JIT map of a process that ran as the user @owner, or NULL. It lasts until the
 * next call with @tracker.
 */
const struct symbol *tracker_find_jit(struct tracker *tracker, int pid, u64 time, u32 owner,
				      u64 address);

/* A missing map is looked for only now and then. This has the next question look again. */
void tracker_seek_jit_again(struct tracker *tracker);

/* A bit for each runtime of symbols/jit.h that it was asked about, and that wrote no map. */
u32 tracker_jit_advice(const struct tracker *tracker);

/* Lets it forget what ended before @time. It keeps the most recent of those. */
void tracker_expire(struct tracker *tracker, u64 time);

/* How many address spaces and mappings it holds. */
size_t tracker_size(const struct tracker *tracker);
