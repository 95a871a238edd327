/*
 * Runs traced threads from translated copies of their code, which log each branch.
 *
 * All translating is done here, in the recorder. The process gets only a piece of shared memory,
 * with the code, a log for each thread, and a bell to ring when a thread needs more code or more
 * room. A thread is inside the cache only while it runs: it leaves at each ptrace stop.
 */
#pragma once

#include <linux/futex.h>

#include "path/record/task.h"

struct translator;

struct translator_options {
	u64 cache_size;		/* or 0 for the default */
	bool time_calls;	/* reads the clock at each call and return */
	bool despite_filter;	/* translates even under a seccomp filter */
	bool stops_at_syscalls; /* leaves every system call to the tracer */
};

bool translator_is_available(void);
struct translator *translator_create(struct path_writer *writer,
				     const struct translator_options *options);
void translator_destroy(struct translator *translator);

/* Resumes a stopped thread in the cache. Fails if its next instruction must be stepped. */
bool translator_enter(struct translator *translator, struct task *task);

/*
 * Call it at that thread's next stop, with the signal if the stop is for one. Returns the signal
 * that is the program's to receive, or 0.
 */
int translator_leave(struct translator *translator, struct task *task, int signal);

/* Before a thread is let go. The last one out takes the cache out of the process. */
void translator_withdraw(struct translator *translator, struct task *task);

/* When a thread is done with its space, and when no thread has the space any more. */
void translator_release(struct translator *translator, struct task *task);
void translator_drop(struct translator *translator, struct space *space);

/* Answers the threads that have rung. Returns whether to call it again rather than sleep. */
bool translator_serve(struct translator *translator);

/* Reads the logs of all threads, even those that have not rung. */
void translator_collect(struct translator *translator);

/* Fills in at most @room words for the recorder to sleep on, and returns how many. */
size_t translator_doorbells(struct translator *translator, struct futex_waitv *words, size_t room);

/* Before and after a system call of @task changes what is mapped at @range. */
void translator_make_way(struct translator *translator, struct task *task,
			 struct address_range range);
void translator_forget(struct space *space, struct address_range range);

/* After a system call that may have restricted what @task can do. */
void translator_reconsider(struct translator *translator, struct task *task);

/* Whether @address is in memory that the translator put into the process. */
bool translator_owns(const struct space *space, u64 address);

/* Says that a restartable sequence was seen to run. */
void translator_add_section(struct space *space, const struct rseq_section *section);
