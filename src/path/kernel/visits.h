/*
 * Picks out of one thread's kernel records those that its program caused, and records its calls.
 *
 * A visit is a system call that the tracer has announced, a page fault or an interrupt. All else
 * outside a system call is ptrace at work. So are the stops that ptrace makes inside one.
 */
#pragma once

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
	const struct sites *sites;
	bool records_calls;
	const struct names *patterns; /* of the calls to record; empty for all */
	const struct names *branch_patterns;
};

struct open_call {
	struct path_place function;
	u32 depth;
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
	u64 too_deep;
};

/* Whether the function graph must have @name for visits to be told apart. */
bool visits_need(const char *name);

void visitor_start(struct visitor *visitor, const struct visit_rules *rules,
		   struct path_writer *writer, int pid, int tid);
void visitor_finish(struct visitor *visitor);

/* Any record but TRACED_FAULT. Set .fault_is_recorders for that. */
void visitor_take(struct visitor *visitor, const struct traced *record);
