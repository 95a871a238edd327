/* Restartable sequences: code that the kernel aborts if its thread is preempted inside it. */
#pragma once

#include "path/record/space.h"

#define RSEQ_DESCRIPTOR_BYTES 32

struct task;

struct rseq_section {
	struct address_range range;
	u64 abort;
	u32 signature;
};

/* Learns whether the thread has registered with the kernel, and sets task->rseq. */
void rseq_locate(struct task *task);

/* Fails unless there is a well-formed descriptor at @address. */
bool rseq_read_section(const struct space *space, u64 address, struct rseq_section *section);

/* Whether the stopped thread is inside a sequence that it has announced to the kernel. */
bool rseq_is_armed(const struct task *task, struct rseq_section *section);

/* Takes back the announcement. */
void rseq_disarm(const struct task *task);

/* Does what the kernel would, and records it. */
void rseq_abort(struct task *task, const struct rseq_section *section);
