/*
 * Adds the kernel's side of the traced threads to a recording: its calls, from the function graph
 * tracer, and the branches of chosen functions, from kprobes. The tracer tells it of each thread
 * and of each system call that the program makes. With a NULL recorder, those calls do nothing.
 */
#pragma once

#include "base/vec.h"
#include "path/file/writer.h"

enum {
	KERNEL_READ_PERIOD_NS = 5 * 1000 * 1000
};

struct kernel_options {
	bool calls;
	struct names call_patterns; /* empty for all */
	struct names branch_patterns;
	u64 buffer_size; /* for each CPU, or 0 for the default */
};

struct kernel_recorder;

/* Whether @address in thread @tid is memory that the recorder put there. */
typedef bool kernel_ownership(void *context, int tid, u64 address);

static inline bool kernel_is_wanted(const struct kernel_options *options)
{
	return options->calls || options->branch_patterns.count;
}

/* @options must outlive it. */
struct kernel_recorder *kernel_recorder_create(struct path_writer *writer,
					       const struct kernel_options *options,
					       kernel_ownership *owns, void *context,
					       struct error *error);

/* Restores tracefs, and reports what was lost. Call it before the writer is finished. */
void kernel_recorder_destroy(struct kernel_recorder *recorder);

/* Follows all the threads that a process has now, which is quicker than one at a time. */
void kernel_expect_process(struct kernel_recorder *recorder, int pid);

/* The thread must be stopped for these. It @is_inherited if a followed thread made it. */
void kernel_thread_starts(struct kernel_recorder *recorder, int pid, int tid, bool is_inherited);
void kernel_thread_calls(struct kernel_recorder *recorder, int tid, long syscall);
void kernel_thread_ends(struct kernel_recorder *recorder, int tid);

/* Moves what the kernel has seen into the recording. Call it every KERNEL_READ_PERIOD_NS. */
void kernel_read(struct kernel_recorder *recorder);
