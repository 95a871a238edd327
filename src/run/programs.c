/* Takes each of the kernel's handlers from IR to a loaded program, and starts handlers by hand. */
#include <bpf/bpf.h>
#include <unistd.h>

#include "interp/interp.h"
#include "run/parts.h"

/* Each try waits for the lock for a while. */
enum {
	MOST_TRIES = 200
};

bool programs_plan(struct session *session)
{
	size_t count = session->program->handlers.count;
	struct error error;

	session->runners = session->runners_end =
		arena_array(&session->arena, struct runner, count);
	vec_for_each(handler, &session->program->handlers) {
		struct runner *runner = session->runners_end++;

		runner->session = session;
		runner->handler = *handler;
		memset(runner->programs, -1, sizeof(runner->programs));
		if (!(*handler)->in_kernel)
			continue;
		session->uses_kernel = true;
		runner->plan = bpf_plan(&session->arena, &(*handler)->ir, &error);
		if (!runner->plan) {
			semantic_error((*handler)->span, "%s", error.text);
			return false;
		}
	}
	return true;
}

void programs_compile(struct session *session)
{
	for_each_runner(runner, session) {
		if (runner->plan)
			runner->code =
				bpf_compile(&session->arena, runner->plan, &session->world.settings,
					    runner_site(runner)->trigger == TRIGGER_KERNEL);
	}
}

int programs_load(struct runner *runner, enum hook hook, struct error *error)
{
	struct session *session = runner->session;
	int *entries = &session->world.maps[MAP_entries];
	CLEANUP(arena_free) struct arena arena = {};
	u64 start = monotonic_ns();

	if (runner->programs[hook] >= 0)
		return runner->programs[hook];
	if (session->program->entry_size && *entries < 0)
		*entries = entries_create(session, error);
	if (session->program->entry_size && *entries < 0)
		return -1;

	struct bpf_linked linked = bpf_link(&arena, &runner->code, &session->world);

	vec_for_each(function, &linked.functions)
		if (*function == &runtime_functions[RT_read_cached])
			page_cache_describe(session);
	runner->programs[hook] = bpf_load(&linked, hook, error);
	diag_verbose(2, "loaded %zu instructions in %" PRIu64 " us, for %s and %zu more sites",
		     linked.instructions.count, (monotonic_ns() - start) / 1000,
		     runner_site(runner)->point, runner->handler->sites.count - 1);
	return runner->programs[hook];
}

void programs_close(struct session *session)
{
	for_each_runner(runner, session)
		for (int hook = 0; hook < HOOK_COUNT; hook++)
			close_descriptor(&runner->programs[hook]);
}

u64 programs_count_nested(const struct session *session)
{
	u64 count = 0;

	for_each_runner(runner, session) {
		for (int hook = 0; hook < HOOK_COUNT; hook++) {
			struct bpf_prog_info info = {};
			u32 size = sizeof(info);

			if (runner->programs[hook] >= 0 &&
			    !bpf_obj_get_info_by_fd(runner->programs[hook], &info, &size))
				count += info.recursion_misses;
		}
	}
	return count;
}

void programs_start(struct runner *runner)
{
	struct session *session = runner->session;
	LIBBPF_OPTS(bpf_test_run_opts, options);

	if (!runner->plan) {
		interp_run(&runner->handler->ir, session->own_frame, 0);
		return;
	}
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		session->control->retry = false;
		if (bpf_prog_test_run_opts(runner->programs[HOOK_RAW_TRACEPOINT], &options)) {
			session_fail(session, "cannot run %s in the kernel: %s",
				     runner_site(runner)->point, strerror(errno));
			return;
		}
		spill_take(session);
		if (!session->control->retry)
			return;
		usleep(100);
	}
	__sync_fetch_and_add(&session->control->losses[LOSS_LOCK], 1);
}
