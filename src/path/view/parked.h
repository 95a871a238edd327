/*
 * The stacks that coroutines have left. A recording has no stack pointers, so one that goes on is
 * known by where it returns to: first from the switch, and then from each function in turn.
 */
#pragma once

#include "base/map.h"
#include "path/view/code.h"

enum level_arrival {
	ARRIVAL_FOUND, /* it was running already */
	ARRIVAL_CALL,
	ARRIVAL_TAIL,	/* a tail call: its return ends the level below it too */
	ARRIVAL_SIGNAL, /* no function, but the kernel's frame under a handler */
};

struct stack_level {
	const struct code_function *function;
	enum level_arrival arrival;
	u64 call_site; /* 0 if it is not known, and then any return fits */
	u8 call_length;
	bool is_chosen; /* it, or a level below it, is a chosen function */
	bool is_shown;
};

struct parked_stack {
	size_t count;
	struct stack_level levels[]; /* the outermost first */
};

/* Zeroed, it is empty. */
struct parked_stacks {
	struct arena arena;
	struct map known;    /* by the hash of all their levels */
	struct map by_trail; /* by the hash of their first returns */
};

/* How far a thread has come in telling which stack it is on. */
struct parked_trail {
	bool is_open;
	u64 hash;
	size_t returns;
};

void parked_add(struct parked_stacks *parked, u32 pid, const struct stack_level *levels,
		size_t count);
struct parked_trail parked_start_trail(u32 pid);

/*
 * Adds a return to @trail. Once only one stack fits, gives it, and in @count how many of its levels
 * are left. The trail is then closed, as it is when none fits.
 */
const struct stack_level *parked_follow(const struct parked_stacks *parked,
					struct parked_trail *trail, u64 address, size_t *count);

void parked_free(struct parked_stacks *parked);
