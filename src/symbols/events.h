/* What processes map, fork and exec, as perf events tell it and as /proc shows it. */
#pragma once

#include "base/error.h"

enum process_event_kind {
	PROCESS_MAPPED, /* executable memory */
	PROCESS_FORKED,
	PROCESS_EXECUTED,
	PROCESS_EXITED, /* its first thread did */
	PROCESS_EVENTS_LOST,
};

struct process_event {
	enum process_event_kind kind;
	u64 time; /* on the monotonic clock */
	int pid, parent;
	u64 start, size, offset;
	u64 device, inode; /* 0 for memory with no file */
	const char *path;
};

typedef void process_event_visitor(void *data, const struct process_event *event);

struct process_events;

/* Listens to a process and to what it starts from now on; or with -1, to every process. */
struct process_events *process_events_open(int pid, struct error *error);
void process_events_close(struct process_events *events);

/* Whether it listens to every process, as it also does for one with very many threads. */
bool process_events_are_global(const struct process_events *events);

/* Readable when there is something to drain. */
int process_events_descriptor(const struct process_events *events);

/* Visits, in order of time, every event that has happened until now. */
void process_events_drain(struct process_events *events, process_event_visitor *visit, void *data);

/* Visits the executable mappings that a process has now, with a time of 0. False if it has none. */
bool process_events_read_maps(int pid, process_event_visitor *visit, void *data);

/* Calls back with each number that names an entry of @folder, such as /proc. */
void process_events_list(const char *folder, void (*visit)(void *data, int number), void *data);
