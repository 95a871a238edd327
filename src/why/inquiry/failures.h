/*
 * The failures that a program has had, told apart by system call, errno and user stack. Some of the
 * occurrences of each are examined. A later one, seen with more kprobes, can narrow what was found.
 */
#pragma once

#include "stack/trace/format.h"
#include "why/inquiry/watch.h"
#include "why/replay/explain.h"

/* One failing system call, as the program saw it. Its strings are copied. */
struct occurrence {
	const char *syscall, *arguments, *error_name, *process;
	int error;
	u32 pid, tid;
	u64 began, ended;
	const struct named_trace *stack; /* or NULL */
};

/* An occurrence that is examined. */
struct finding {
	const char *arguments;
	u32 pid;
	u64 ordinal; /* among the occurrences of its failure */
	u64 time;
	struct watched_call *unexplained; /* or NULL */

	enum coverage coverage;
	struct suspects suspects; /* none unless the coverage is whole */
	size_t probe_count;	  /* that it was seen with */
	bool is_explained;
	bool went_another_way; /* when it was run again */
};

struct failure {
	const char *syscall, *error_name, *process;
	struct names stack; /* innermost first */
	int error;
	bool is_routine;
	u64 count, last_time;
	u64 rerun_count;
	VEC(struct finding) findings;
};

enum failures_mode {
	FAILURES_FIRST_RUN, /* keeps calls, to explain them when the command has ended */
	FAILURES_RERUN,	    /* keeps those that repeat a call of the first run */
	FAILURES_LIVE,	    /* explains them and places kprobes at once */
};

/* Starts zeroed but for its first three members. */
struct failures {
	struct watch *watch;
	struct kernel_memory *memory;
	enum failures_mode mode;

	struct arena arena;
	struct map by_key, stacks;
	VEC(struct failure *) all;
	size_t kept_sightings;
};

void failures_add(struct failures *failures, const struct occurrence *occurrence);

/* Explains the calls that were kept, and sorts .all with the likeliest to matter first. */
void failures_explain(struct failures *failures);

/* Places the kprobes that could narrow or confirm a finding, and gives whether any is new. */
bool failures_probe(struct failures *failures);
void failures_free(struct failures *failures);
