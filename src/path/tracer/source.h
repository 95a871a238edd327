/*
 * Sources: one for each way of learning a thread's branches. The tracer has a list of them. It
 * records starts, signals and other events that ptrace reports, and leaves the rest to the sources.
 *
 * Every member is optional. Each hook is called on all the sources, in the order of the list, with
 * the state that create() returned. A thread that is passed to a hook is stopped, or has died.
 */
#pragma once

#include "base/error.h"
#include "path/tracer/options.h"
#include "path/tracer/sleep.h"
#include "path/tracer/task.h"

struct source_setup {
	struct tracer *tracer;
	struct path_writer *writer;
	const struct record_options *options; /* outlives the source */
};

struct task_stop {
	int event, signal; /* as in the wait status */
	int delivered;	   /* the signal that the program is to receive, or 0 */
};

struct path_source {
	/* If this returns false, the source is left out of the recording. */
	bool (*is_wanted)(const struct record_options *options);
	bool reveals_kernel; /* it may record the kernel's addresses */

	/* Called before any thread is traced (NULL is failure), and after the last has gone. */
	void *(*create)(const struct source_setup *setup, struct error *error);
	void (*destroy)(void *state);

	/* The thread's stream has been opened; it is about to be closed. */
	void (*thread_starts)(void *state, struct task *task);
	void (*thread_ends)(void *state, struct task *task);

	/* The thread has made @child, whose memory is a copy of its own. */
	void (*forked)(void *state, struct task *task, struct task *child);

	/* The thread has died of a signal of its own, and still has its registers and memory. */
	void (*crashed)(void *state, struct task *task);

	/* The thread ends or calls exec. If the space has no other user, it is destroyed next. */
	void (*leaves_space)(void *state, struct task *task);

	/* The thread is about to be detached, and to run on untraced. */
	void (*detaches)(void *state, struct task *task);

	/*
	 * Resumes the thread at task->instruction, or returns false to leave that to the next
	 * source. The last source that has this hook must accept every thread.
	 */
	bool (*resume)(void *state, struct task *task);

	/* The thread is about to be offered to the stepper, which runs the bytes that are there. */
	void (*steps)(void *state, struct task *task);

	/*
	 * Called first at each stop. The source that resumed the thread brings its stream up to
	 * date, gives it the registers that it would have had untraced, and clears .delivered if it
	 * caused that signal itself. It returns false if it has resumed the thread again instead.
	 */
	bool (*stopped)(void *state, struct task *task, struct task_stop *stop);

	/* Around task->syscall. @number is given even for a call of another ABI. */
	void (*syscall_enters)(void *state, struct task *task, long number);
	void (*syscall_exits)(void *state, struct task *task, s64 result);

	/* The mappings at these addresses may have changed. */
	void (*remapped)(void *state, struct traced_space *space, struct range range);

	/* Another process has changed the program's code, as a uprobe does. */
	void (*code_changed)(void *state);

	/* Whether @address is in memory that the source has put into the thread's process. */
	bool (*owns)(void *state, const struct task *task, u64 address);

	/*
	 * For threads that ask for service without stopping. serve() returns whether to call it
	 * again at once. Otherwise the tracer sleeps, until one of the doorbells rings at the
	 * latest.
	 */
	bool (*serve)(void *state);
	void (*add_doorbells)(void *state, struct doorbells *doorbells);

	/* Called a few times a second, and at least every .tick_ns if that is set. */
	void (*tick)(void *state);
	u64 tick_ns;
};

extern const struct path_source step_source, translator_source, hardware_source, kernel_source,
	within_source;
