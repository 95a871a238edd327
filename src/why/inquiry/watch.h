/*
 * Watches what the kernel does for some threads, with the function tracer and with kprobes, and
 * keeps that for each system call that fails. Every change to tracefs is undone in the end, even if
 * spile is killed.
 */
#pragma once

#include "why/replay/calls.h"

enum {
	ERROR_LIMIT = 4096
};

/* What is known of one failing system call. */
enum coverage {
	COVERAGE_WHOLE,
	COVERAGE_LATE,	  /* it began before it was watched */
	COVERAGE_OVERRUN, /* the trace buffer overran */
	COVERAGE_TOO_LONG,
};

struct watched_call {
	struct failed_call call;
	enum coverage coverage;
	u32 tid;
	u64 began, ended;
	struct watched_call *next;
};

struct watch;

/* @errors says, for each errno, whether it is wanted. It must outlive the watch. */
struct watch *watch_create(const bool *errors, u64 buffer_size, struct error *error);
void watch_destroy(struct watch *watch); /* which may be NULL */

/*
 * Starts to watch process @pid and its descendants, present and future. The function tracer stays
 * on from then until the watch is destroyed.
 */
bool watch_begin(struct watch *watch, int pid, struct error *error);
void watch_end(struct watch *watch);

/*
 * The failing call that thread @tid returned from between two times, for watched_call_free(). It is
 * never NULL. The second time must come from a tracepoint handler that was attached after the watch
 * was created, so that it runs after the watch's own.
 */
struct watched_call *watch_take(struct watch *watch, u32 tid, u64 began, u64 ended);
void watched_call_free(struct watched_call *call); /* which may be NULL */

/* Puts a kprobe at @address. Gives false if one is there already, or none can be. */
bool watch_probe(struct watch *watch, u64 address);
