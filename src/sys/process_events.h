/* What processes map, fork and exec, as perf events report it. */
#pragma once

#include "sys/maps.h"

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
	struct maps_entry mapping; /* without its permissions */
};

typedef void process_event_visitor(void *data, const struct process_event *event);

struct process_events;

/*
 * Listens to a process and to what it starts from now on; or with -1, to every process. On a CPU
 * that is plugged in later it hears every process.
 */
struct process_events *process_events_open(int pid, struct error *error);
void process_events_close(struct process_events *events);

/* Whether it listens to every process, as it also does for one with very many threads. */
bool process_events_are_global(const struct process_events *events);

/* Readable when there is something to drain. */
int process_events_descriptor(const struct process_events *events);

/* Visits, in order of time, every event that has happened until now. */
void process_events_drain(struct process_events *events, process_event_visitor *visit, void *data);
