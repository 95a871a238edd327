/* Restartable sequences: code that the kernel aborts if its thread is preempted inside it. */
#pragma once

#include "path/tracer/space.h"

#define RSEQ_DESCRIPTOR_BYTES 32

struct task;

struct rseq_section {
	struct range range;
	u64 abort;
	u32 signature;
};

/* Learns whether the thread has registered with the kernel, and sets task->rseq. */
void rseq_locate(struct task *task);

/* Fails unless there is a well-formed descriptor at @address. */
bool rseq_read_section(const struct traced_space *space, u64 address, struct rseq_section *section);

/* Whether the stopped thread is inside a sequence that it has announced to the kernel. */
bool rseq_is_armed(const struct task *task, struct rseq_section *section);

/* Clears the descriptor by which the thread announced its sequence. */
void rseq_disarm(const struct task *task);

/* Moves the thread to the abort handler as the kernel would, and records that. */
void rseq_abort(struct task *task, const struct rseq_section *section);

/*
 * Each step is a preemption, so a sequence that is stepped would abort for ever. Instead it is
 * disarmed, and stays atomic because the tracer serves no other thread until this one has left it.
 * Call the first before each step, and the second before anything else interrupts the thread.
 */
void rseq_begin_step(struct task *task);
void rseq_preempt(struct task *task);
