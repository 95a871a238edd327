/*
 * What the natively compiled routines run on, in place of the kernel's maps and helpers.
 *
 * As BPF, a routine finds its heap and settings by link-time symbols, so it has no parameter for
 * them. Natively it finds them through current_runtime, which its caller sets with USE_RUNTIME().
 */
#pragma once

#include "abi/routines.h"
#include "runtime/system.h"

/* The kernel, as far as spile can see it. Each may be NULL, and gives false or 0 if it fails. */
struct runtime_host {
	void *data;
	bool (*read_kernel)(void *data, void *to, u64 address, size_t size);
	u64 (*task)(void *data); /* spile's own task_struct */
	u64 (*jiffies)(void *data);
	int user_thread; /* whose memory user space is; 0 for spile's own */
};

/* What takes a handler's records. */
struct runtime_output {
	void *data;
	void (*take)(void *data, const void *records, size_t size);
};

struct trace;
struct trace_frame;

#ifdef __aarch64__
#define SAVED_REGISTERS_SIZE (34 * sizeof(u64))
#else
#define SAVED_REGISTERS_SIZE (21 * sizeof(u64))
#endif

struct sleeping_thread {
	int pid, tid;
	u64 thread_pointer;
	u64 registers[SAVED_REGISTERS_SIZE / sizeof(u64)]; /* the start of its struct pt_regs */
};

/* For a script that takes stacks: the block of abi/stacks.h, and what names the interpreter's. */
struct runtime_stacks {
	char *memory;
	void *data;
	bool (*locate)(void *data, struct trace_frame *frame);
	void (*format)(void *data, const struct trace *trace, u64 style, u64 limit, ref result);
	u64 (*unwind)(void *data,
		      const struct sleeping_thread *thread); /* gives a trace's ID, or 0 */
};

/* Each session has one. */
struct runtime {
	char *heap;
	struct settings settings;
	struct runtime_host host;
	struct runtime_output output;
	struct runtime_stacks stacks;
};

/* With this model, reading it is a load and not a call. */
extern _Thread_local struct runtime *current_runtime __attribute__((tls_model("initial-exec")));

/* Makes @chosen the current runtime to the end of the block. */
#define USE_RUNTIME(chosen)                                                                        \
	__attribute__((cleanup(runtime_restore), unused)) struct runtime *outer_runtime_ =         \
		current_runtime;                                                                   \
	current_runtime = (chosen)

static inline void runtime_restore(struct runtime **outer)
{
	current_runtime = *outer;
}

/* The key by which handlers know the file that spile itself has mapped at @address; or 0. */
u64 runtime_mapped_file_key(u64 address);
