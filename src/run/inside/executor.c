/* The steps of struct executor. */
#include <sys/eventfd.h>

#include "interp/interp.h"
#include "run/inside/inside.h"
#include "runtime/platform.h"

enum {
	/* After a request, spile looks for the next this long before it sleeps. */
	LINGER_NS = 30 * 1000,
	MOST_SERVING_NS = 2 * 1000 * 1000, /* then timers and output get their turn */
	STOP_TIMEOUT_NS = 2000 * 1000 * 1000,
};

static bool is_event(const struct site *site)
{
	return site->trigger == TRIGGER_KERNEL;
}

/* It takes a timer only where the interpreter cannot, because the timer uses a lock. */
static bool can_run(const struct site *site)
{
	return is_event(site) ? is_uprobe(site->hook) : site->trigger != TRIGGER_NEVER;
}

static struct site_traits traits(const struct site *site)
{
	if (!is_event(site))
		return (struct site_traits){ .stack_context = CONTEXT_NONE };
	return (struct site_traits){ CONTEXT_UPROBE, .can_repeat = true, .is_in_process = true };
}

static bool plan(struct active_handler *handler, struct error *error)
{
	struct session *session = handler->session;
	struct inside_session *inside = inside_session(session);
	struct inside_handler *own = arena_new(&session->arena, struct inside_handler);
	const struct ir_handler *ir = &handler->compiled->ir;
	const char *refusal = review_code(ir);

	if (!inside->session) {
		*inside = (struct inside_session){ .session = session, .wake_event = -1 };
		pthread_mutex_init(&inside->lock, NULL);
	}
	*own = (struct inside_handler){ handler, codegen_plan(&session->arena, ir),
					.index = inside->handlers.count };
	vec_push_in(&session->arena, &inside->handlers, own);
	handler->state = own;
	handler->stack_size = codegen_stack_size(own->plan, session->options->limits.nesting);
	handler->own_stack_size = interp_stack_size(ir, session->options->limits.nesting);
	session->orders_output = true;
	return !refusal || fail(error, "%s cannot run inside the process: %s",
				first_site(handler)->point, refusal);
}

static void compile(struct active_handler *handler)
{
	struct inside_session *inside = inside_session(handler->session);

	if (inside->code.length)
		return;
	sharing_plan(inside);
	code_compile(inside);
}

static void set_polling(struct inside_session *inside, bool is_polling)
{
	vec_for_each(process, &inside->processes)
		__atomic_store_n(&(*process)->memory->is_polling, is_polling, __ATOMIC_SEQ_CST);
}

static void on_wake(void *data)
{
	struct inside_session *inside = data;
	u64 now = monotonic_ns(), last_request = 0, end = now + MOST_SERVING_NS;
	eventfd_t count;

	eventfd_read(inside->wake_event, &count);
	executors_drain(inside->session);
	set_polling(inside, true);
	do {
		if (requests_serve(inside))
			last_request = now;
		now = monotonic_ns();
	} while (now - last_request < LINGER_NS && now < end);

	/* A thread that saw the flag has woken no one, so there must be one more look. */
	set_polling(inside, false);
	if (requests_serve(inside) || last_request)
		eventfd_write(inside->wake_event, 1);
}

static bool open_session(struct session *session, struct error *error)
{
	struct inside_session *inside = inside_session(session);

	inside->wake_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (inside->wake_event < 0)
		return fail_errno(error, "cannot make an eventfd");
	loop_watch(&session->loop, inside->wake_event, on_wake, inside);
	if (!staging_create(inside, error))
		return false;
	template_build(inside);
	return probes_start(inside, error);
}

static bool load(struct active_handler *handler, struct error *error UNUSED)
{
	const struct inside_handler *own = handler->state;
	AUTO_FREE char *sites = sites_describe(first_site(handler), handler->compiled->sites.count);

	if (is_event(first_site(handler)) && own->why_relayed)
		diag_verbose(1, "%s: in spile, while the thread waits, because %s", sites,
			     own->why_relayed);
	else if (is_event(first_site(handler)))
		diag_verbose(1, "%s: inside the process", sites);
	return true;
}

static void start(struct active_handler *handler)
{
	struct session *session = handler->session;
	struct inside_handler *own = handler->state;

	if (session->options->compiles_all && !own->why_relayed) {
		own_process_run(own);
		return;
	}
	if (own->group)
		loans_recall(inside_session(session), own->group);
	executors_drain(session);
	relay_run(own, NULL, 0);
}

static u64 count_failures(const struct active_handler *handler)
{
	return ((const struct frame *)heap_at(handler->session->own_frame))->failures;
}

static void begin_events(struct session *session)
{
	struct inside_session *inside = inside_session(session);

	template_build(inside);
	processes_set_state(inside, STATE_RUNNING);
}

static void drain(struct session *session)
{
	processes_collect(inside_session(session));
}

static void gather(struct session *session)
{
	processes_collect(inside_session(session));
	globals_gather(inside_session(session));
}

static void end_events(struct session *session)
{
	struct inside_session *inside = inside_session(session);
	u64 deadline = monotonic_ns() + STOP_TIMEOUT_NS;

	processes_set_state(inside, STATE_STOPPING);
	vec_for_each(process, &inside->processes)
		process_note_running(*process);
	vec_for_each(process, &inside->processes) {
		process_await(*process, deadline);
		WRITE_ONCE((*process)->memory->is_closed, true);
	}
	requests_serve(inside);
	probes_stop(inside);
	processes_collect(inside);
}

static void close_session(struct session *session)
{
	struct inside_session *inside = inside_session(session);

	probes_stop(inside);
	vec_for_each(process, &inside->processes)
		process_free(*process);
	vec_for_each(process, &inside->arrivals)
		process_free(*process);
	vec_for_each(refusal, &inside->refusals)
		free(*refusal);
	vec_free(&inside->processes);
	vec_free(&inside->arrivals);
	vec_free(&inside->refusals);
	staging_destroy(inside);
	text_free(&inside->code);
	close_descriptor(&inside->wake_event);
}

const struct executor inside_executor = {
	.description = "inside the process",
	.is_concurrent = true,
	.can_run = can_run,
	.traits = traits,
	.review = review_candidates,
	.plan = plan,
	.start = start,
	.count_failures = count_failures,
	.compile = compile,
	.open = open_session,
	.load = load,
	.begin_events = begin_events,
	.drain = drain,
	.gather = gather,
	.end_events = end_events,
	.close = close_session,
};
