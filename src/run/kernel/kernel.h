/* What the files of the kernel's executor share. */
#pragma once

#include "bpf/backend.h"
#include "bpf/ring.h"
#include "run/state.h"

/* Its state in one session. */
struct kernel_session {
	struct ring ring;		     /* of output */
	struct caller_server *caller_server; /* or NULL */
	bool sought_page_cache;
};

/* The .state of one of its handlers. */
struct kernel_handler {
	const struct bpf_plan *plan;
	struct bpf_code code;
	int programs[HOOK_COUNT]; /* -1 until loaded */
};

extern const struct executor kernel_executor;

static inline struct kernel_session *kernel_session(struct session *session)
{
	return session_state(session, &kernel_executor, sizeof(struct kernel_session));
}

/* executor.c: passes on all the output before @end, waiting for any that is still being written. */
void kernel_drain_to(struct session *session, u64 end);

/* callers.c: serves the handlers that see returns in callers, if there are any. */
bool callers_start(struct session *session, struct error *error);
void callers_stop(struct session *session);

/* entries.c: the map of @entry values, if the script has any. */
bool entries_create(struct session *session, struct error *error);

/* page_cache.c: lets handlers read pages that are cached but not mapped, if it can. */
void page_cache_describe(struct session *session);

/* spill.c: output that a handler started by spile had no room for in the ring (abi/format.h). */
bool spill_create(struct session *session, struct error *error);
void spill_take(struct session *session);
