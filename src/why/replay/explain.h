/*
 * Works out where a system call's error was made, by replaying the kernel's code against what the
 * call was seen to do. It lists every place that agrees with that, and prefers none.
 */
#pragma once

#include "why/replay/calls.h"

/* An instruction: a call on the way down, or the place that is meant. */
struct waypoint {
	const struct code_symbol *function; /* never its cold part */
	u64 address;
	enum {
		PRECISION_INSTRUCTION,
		PRECISION_LINE,
		PRECISION_FUNCTION
	} precision; /* of .address */
};

enum suspect_kind {
	SUSPECT_TEST,	  /* it tests something, and so decides on the error */
	SUSPECT_FAULT,	  /* it accesses memory, and faults */
	SUSPECT_CONSTANT, /* it makes the error, and no test in its function could avoid that */
	SUSPECT_COMPUTED, /* it computes the error from another value */

	/* The trail is lost at the rest. */
	SUSPECT_MEMORY,	     /* it reads the error from memory */
	SUSPECT_OPAQUE,	     /* it calls a function whose code does not agree with what was seen */
	SUSPECT_UNSEEN,	     /* it calls through a pointer, to code that the tracer does not see */
	SUSPECT_HOOK,	     /* something is attached to the function's entry */
	SUSPECT_TOO_COMPLEX, /* it calls a function that has too many paths */
	SUSPECT_NO_FIXUPS,   /* an access faulted, somewhere, and the exception table is unknown */
	SUSPECT_NO_HANDLER,  /* the system call was refused before its handler ran */
};

struct suspect {
	enum suspect_kind kind;
	VEC(struct waypoint) chain;	  /* from the system call's handler down to the place */
	const struct code_symbol *callee; /* or NULL */
	struct snapshot snapshot;	  /* at a test */
	u64 probe;			  /* where a kprobe would confirm or refute it; or 0 */
};

struct suspects VEC_OF(struct suspect);

static inline bool suspect_is_lost(const struct suspect *suspect)
{
	return suspect->kind >= SUSPECT_MEMORY;
}

/* Whether two are the same place, reached through the same functions. */
bool suspects_are_same(const struct suspect *a, const struct suspect *b);

/* There is always at least one. They are kept in @arena. */
struct suspects explain(struct kernel_memory *memory, const struct failed_call *call,
			struct arena *arena);
