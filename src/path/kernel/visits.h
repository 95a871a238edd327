/*
 * Picks out of one thread's kernel records those that its program caused, and records its calls. A
 * *visit* is one stay in the kernel: a system call that the tracer has announced, a page fault or
 * an interrupt. Anything else is left out as ptrace's work, and so are ptrace's stops inside a
 * system call.
 */
#pragma once

#include "path/kernel/call_sites.h"
#include "path/kernel/pages.h"
#include "path/kernel/trail.h"

enum visit {
	VISIT_NONE,
	VISIT_SYSCALL,
	VISIT_FAULT,
	VISIT_INTERRUPT,
	VISIT_RECORDERS, /* a system call that the recorder made in the thread */
};

/* What all the threads share. */
struct visit_rules {
	struct kernel_image *image;
	const struct kernel_sites *sites;
	bool records_calls;
	const struct names *patterns; /* of the calls to record; empty for all */
	const struct names *branch_patterns;
	struct call_sites *call_sites;
};

struct open_call {
	struct path_place function;
	u64 return_address; /* or 0 */
	u32 depth;
};

/* What the function tracer has said of a call, just before the function graph does. */
struct announced_call {
	u64 function, return_address;
};

struct visitor {
	const struct visit_rules *rules;
	struct track calls;
	struct trail trail;

	long announced; /* the number of the program's next system call, or -1 */
	bool fault_is_recorders;
	enum visit visit;
	u32 visit_depth;
	int hidden_depth; /* of the call that hides all inside it, or -1 */
	VEC(struct open_call) open;
	struct announced_call announced_calls[4]; /* latest first: interrupts can come between */
	u64 too_deep;
};

/* Whether function @name delimits visits, and so must always be traced. */
bool visits_need(const char *name);

struct visitor *visitor_create(const struct visit_rules *rules, struct path_writer *writer, int pid,
			       int tid);
void visitor_destroy(struct visitor *visitor); /* which may be NULL */

/* Any record but TRACED_FAULT. Set .fault_is_recorders for that. */
void visitor_take(struct visitor *visitor, const struct traced *record);
