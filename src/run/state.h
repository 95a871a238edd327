/* The state of a session, which the files of run/ and the executors share. */
#pragma once

#include "bpf/code.h"
#include "run/session.h"
#include "runtime/native.h"

/* A handler in one session. */
struct active_handler {
	struct attachment attachment; /* first, so that its callbacks can find the rest */
	struct session *session;
	const struct handler *compiled;
	const struct executor *executor;
	void *state;	    /* the executor's own */
	u64 stack_size;	    /* in a frame, in bytes */
	u64 own_stack_size; /* in spile's own frame, if it may be interpreted */
	u64 due_ns;	    /* of a timer */
};

/* A BPF link or a perf event, which is closed to detach its probes. */
struct probe_link {
	int fd;
	bool closes_slowly;
};

/* How far attaching has got, in sites. */
struct attach_progress {
	size_t done, total;
	u64 due_ns; /* when to show it next; 0 for never */
	bool is_shown;
};

/* Batches of records that wait to be put in order. */
struct held_output {
	VEC(struct held_batch) batches;
	struct text bytes;
};

struct session {
	const struct program *program;
	const struct session_options *options;
	struct diagnostics *diagnostics;
	struct arena arena;
	struct loop loop;
	struct output output;
	bool orders_output; /* it comes through more than one ring */
	struct held_output held_output;

	VEC(struct active_handler) handlers;	/* in the script's order */
	VEC(const struct executor *) executors; /* that have any of them */
	struct map states;			/* see session_state() */
	bool is_concurrent;			/* as one of those executors is */

	struct image image; /* the program's, with what the session adds */
	struct runtime runtime;
	struct control *control;
	ref own_frame;	       /* for the interpreter and for merges */
	int maps[MAP_COUNT];   /* that routines name when they run as BPF; -1 until made */
	struct stacks *stacks; /* or NULL */

	VEC(struct probe_link) links;
	struct attach_progress progress;

	int stop_signal;  /* from signals_catch() */
	bool failed;	  /* so error probes run in place of end probes */
	u64 missed_ticks; /* of timers */
	u64 unanswered;	  /* handlers inside a process that have waited for spile in vain */
};

/* A handler's sites all have one provider, trigger and hook. */
static inline const struct site *first_site(const struct active_handler *handler)
{
	return handler->compiled->sites.items[0];
}

/* Below, a function that returns false and takes no struct error has reported the failure. */

/* executors.c: each does one step of struct executor for the whole session. */
bool executors_plan(struct session *session);
bool executors_open(struct session *session, struct error *error);
void executors_begin_events(struct session *session);
void executors_drain(struct session *session);
void executors_gather(struct session *session);
void executors_advise(struct session *session);
void executors_end_events(struct session *session);
void executors_close(struct session *session);

/* heap.c: sizes the frames and fills in the settings; then makes the memory. */
bool heap_plan(struct session *session);
bool heap_create(struct session *session);
void heap_destroy(struct session *session);

/* Returns once every handler that was running has ended. */
void heap_await_handlers(struct session *session);

/* deltas.c: adds what event handlers have gathered to the globals. */
void deltas_merge_running(struct session *session);
void deltas_merge_stopped(struct session *session);

/* thread_arrays.c: readies those of CLASS_THREAD for the interpreter, once events have stopped. */
void thread_arrays_finish(struct session *session);

/* The steps of a merge, for deltas from elsewhere. An entry is laid out as those of @delta. */
void deltas_merge_value(const struct storage *global, void *to, const void *from);
bool deltas_merge_entry(struct session *session, const struct storage *global,
			const struct table *delta, ref entry);
void deltas_overflow(struct session *session, const struct storage *global);

/* order.c: holds a batch of records; takes one from the kernel; shows those up to a time. */
void order_add(struct session *session, u64 time, const void *records, size_t size);
void order_take(void *data, const void *records, size_t size);
void order_release(struct session *session, u64 until_ns);

/* attach.c. If a failure is one handler's, *@place becomes that handler's place in the script. */
bool attach_all(struct session *session, struct span *place, struct error *error);
void attach_keep(struct session *session, struct probe_link link);
void detach_all(struct session *session);

/*
 * descendants.c: marks the target and its running descendants in the heap's bitmap, which
 * tapset/target_set.stp then updates at each fork. Call it before the begin probes, and again once
 * forks are being seen.
 */
void descendants_find(const struct session *session);

/* probed_files.c: starts once the probes are attached; then reports each new loss. */
void probed_files_watch(struct session *session);
void probed_files_check(struct session *session);

/* timers.c */
void timers_start(struct session *session);

/* timing.c */
void timing_report(struct session *session);

/* losses.c: reports what has been lost since the last call. */
void losses_report(struct session *session);

/* session.c. What the owner of @key keeps for the session: @size zeroed bytes at first. */
void *session_state(struct session *session, const void *key, size_t size);
bool session_is_running(const struct session *session);
PRINTF_LIKE(2, 3) void session_fail(struct session *session, const char *format, ...);

/* Runs a timer's handler, or one that a provider fires. False if the session has stopped. */
bool session_fire(struct active_handler *handler);
