/*
 * An executor is a way to run handlers: the interpreter, or BPF in the kernel. The compiler and the
 * session know one only through this struct. Each has a file or a folder under run/, and a line in
 * run/executors.c.
 */
#pragma once

#include "abi/stacks.h"
#include "provider/provider.h"

struct active_handler;
struct session;

/* The conditions under which an executor runs the handler of one site. */
struct site_traits {
	enum stack_context stack_context;
	unsigned lock_flags; /* enum lock_flag */
	bool can_spill;	     /* spile reads no output until the handler ends: see abi/format.h */
	bool can_repeat;     /* one handler can be attached to the same place twice */
};

struct executor {
	const char *description; /* as -p2 shows it */

	/*
	 * Whether its handlers run at the same time as each other and as spile. They then take
	 * locks, write delta copies of globals, and keep stacks as tokens.
	 */
	bool is_concurrent;

	bool (*can_run)(const struct site *site);
	struct site_traits (*traits)(const struct site *site);

	/* Sets the handler's .stack_size, which the layout of the heap depends on. */
	bool (*plan)(struct active_handler *handler, struct error *error);

	/* Runs a handler that spile starts itself, such as a timer's, to its end. */
	void (*start)(struct active_handler *handler);

	/* A count that rises if a run of the handler fails, is skipped or loses output. */
	u64 (*count_failures)(const struct active_handler *handler);

	/*
	 * The rest may be NULL. A session calls them in this order, and only if it has a handler
	 * for the executor.
	 */

	/* Generates the handler's code, once the heap is laid out. */
	void (*compile)(struct active_handler *handler);

	/* A descriptor, which the executor owns, to map the shared part of the heap from; or -1. */
	int (*share_heap)(struct session *session, size_t size, struct error *error);

	/* Makes what all its handlers need, once the heap exists. */
	bool (*open)(struct session *session, struct error *error);

	/* Readies the handler to be started, or its .attachment for the provider. */
	bool (*load)(struct active_handler *handler, struct error *error);

	/* Passes on the output that its handlers have sent so far. */
	void (*drain)(struct session *session);

	/* How often the handler did not run because its event came inside another handler. */
	u64 (*count_nested)(const struct active_handler *handler);

	/* It is called even if .open has failed or was never reached. */
	void (*close)(struct session *session);
};
