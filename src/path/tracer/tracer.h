/*
 * Follows processes with ptrace: their threads, children, programs and signals.
 *
 * At every stop a thread is first given the registers that it would have had untraced. So the
 * kernel builds signal frames, forks and dumps core from real addresses, and the thread can be
 * detached at any stop. The first source that is willing then resumes it; see source.h.
 */
#pragma once

#include "path/tracer/source.h"

struct tracer *tracer_create(struct path_writer *writer);
void tracer_destroy(struct tracer *tracer);

/* Add the sources before any thread, and end them when none is left. */
bool tracer_add_source(struct tracer *tracer, const struct path_source *source,
		       const struct record_options *options, struct error *error);
void tracer_end_sources(struct tracer *tracer);

/* Whether @address is in memory that some source has put into the process of thread @tid. */
bool tracer_owns(const struct tracer *tracer, int tid, u64 address);

/* Each struct task, by its ID. */
const struct map *tracer_tasks(const struct tracer *tracer);

/* Says that mappings may have changed, for a source that lets threads make system calls unseen. */
void tracer_forget(struct tracer *tracer, struct traced_space *space, struct range range);

/* Takes all the threads of a running process. @pid is that of its main thread. */
bool tracer_attach(struct tracer *tracer, int pid, struct error *error);

/* Starts a program, and returns its pid or -1. @prepare runs in the child. */
int tracer_launch(struct tracer *tracer, char *const *argv, void (*prepare)(void),
		  struct error *error);

/*
 * Serves the threads until monotonic time @deadline at the latest. tracer_wake(), or a source that
 * is due its tick, ends it sooner. Returns whether any threads are left.
 */
bool tracer_run(struct tracer *tracer, u64 deadline);

/* For a signal handler. */
void tracer_wake(void);

/* Has tracer_run() detach each thread as soon as it can. */
void tracer_detach(struct tracer *tracer);

/* Whether the program that was launched has ended, and with what wait status. */
bool tracer_child_ended(const struct tracer *tracer, int *status);

/* Tells the sources of the tracer @data that a probe has been put in the code. */
void tracer_reread_code(void *data);
