/* What the files of a session share. Errors are reported where they are met. */
#pragma once

#include "bpf/backend.h"
#include "bpf/ring.h"
#include "output/output.h"
#include "run/session.h"
#include "runtime/native.h"

/* A handler, as the session has readied it. */
struct runner {
	struct attachment attachment; /* first, so that its callbacks can find the rest */
	struct session *session;
	const struct handler *handler;
	const struct bpf_plan *plan; /* or NULL, if it is interpreted */
	struct bpf_code code;
	int programs[HOOK_COUNT]; /* -1 until loaded */
	u64 due_ns;		  /* of a timer */
};

struct link {
	int fd;
	bool closes_slowly;
};

struct session {
	const struct program *program;
	const struct session_options *options;
	struct arena arena;
	struct loop loop;
	struct output output;
	struct runner *runners, *runners_end; /* in the script's order */
	bool uses_kernel, sought_page_cache;

	struct image image; /* the program's, with what the session adds */
	struct bpf_world world;
	struct runtime runtime;
	struct control *control;
	ref own_frame; /* the interpreter's */
	size_t mapped_size;

	struct ring ring;
	struct caller_server *caller_server; /* or NULL */
	struct stacks *stacks;		     /* or NULL */
	VEC(struct link) links;
	u64 attach_began_ns;
	bool showed_progress;

	bool failed;	  /* so error probes run in place of end probes */
	u64 missed_ticks; /* of timers */
	u64 told[LOSS_KINDS], told_ticks, told_nested, told_missed;
};

#define for_each_runner(runner, session)                                                           \
	for (struct runner * (runner) = (session)->runners; (runner) < (session)->runners_end;     \
	     (runner)++)

static inline const struct site *runner_site(const struct runner *runner)
{
	return runner->handler->sites.items[0];
}

/* heap.c: sizes the frames and fills in the settings; then makes the memory. */
bool heap_plan(struct session *session);
bool heap_create(struct session *session);
void heap_destroy(struct session *session);

/* Returns once every handler that was running has ended. */
void heap_await_handlers(const struct session *session);

/* deltas.c: adds what event handlers have gathered to the globals. */
void deltas_merge_running(struct session *session);
void deltas_merge_stopped(struct session *session);

/* programs.c */
bool programs_plan(struct session *session);
void programs_compile(struct session *session);
int programs_load(struct runner *runner, enum hook hook, struct error *error);
void programs_close(struct session *session);

/* How often the kernel has not run a program, because that or another was running on the CPU. */
u64 programs_count_nested(const struct session *session);

/* Runs a handler that spile starts itself, with whichever executor is its own. */
void programs_start(struct runner *runner);

/* attach.c */
bool attach_all(struct session *session);
void detach_all(struct session *session);

/* How many events the kernel has passed over before they came to any program. */
u64 attach_count_missed(struct session *session);

/* callers.c: serves the handlers that see returns in callers, if there are any. */
bool callers_start(struct session *session);
void callers_stop(struct session *session);

/* entries.c: the map of @entry values. */
int entries_create(struct session *session, struct error *error);

/* page_cache.c: lets handlers read pages that are cached but not mapped, if it can. */
void page_cache_describe(struct session *session);

/* spill.c: output that a handler started by spile had no room for in the ring (abi/format.h). */
bool spill_create(struct session *session, struct error *error);
void spill_take(struct session *session);

/* timers.c */
void timers_start(struct session *session);

/* losses.c: says what has been lost since it last did. */
void losses_tell(struct session *session);

/* session.c */
bool session_is_running(const struct session *session);
void session_drain(struct session *session);
PRINTF_LIKE(2, 3) void session_fail(struct session *session, const char *format, ...);

/* Runs a timer's handler, or one that a provider fires, and says whether the session let it. */
bool session_fire(struct runner *runner);
