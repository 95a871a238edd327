/* The list of executors, and the steps that a session has each of its own take. */
#include "run/state.h"

extern const struct executor interpreter_executor, inside_executor, kernel_executor;

/* A handler goes to the first that can run it. */
const struct executor *const executors[] = { &interpreter_executor, &kernel_executor, NULL };
const struct executor *const in_process_executors[] = { &interpreter_executor, &inside_executor,
							&kernel_executor, NULL };

static void add_executor(struct session *session, const struct executor *executor)
{
	vec_for_each(known, &session->executors)
		if (*known == executor)
			return;
	vec_push_in(&session->arena, &session->executors, executor);
	session->is_concurrent |= executor->is_concurrent;
}

bool executors_plan(struct session *session)
{
	struct error error;

	vec_for_each(compiled, &session->program->handlers)
		vec_push_in(&session->arena, &session->handlers,
			    (struct active_handler){ .session = session,
						     .compiled = *compiled,
						     .executor = (*compiled)->executor });
	vec_for_each(handler, &session->handlers) {
		add_executor(session, handler->executor);
		if (!handler->executor->plan(handler, &error)) {
			semantic_error(handler->compiled->span, "%s", error.text);
			return false;
		}
	}
	return true;
}

bool executors_open(struct session *session, struct error *error)
{
	vec_for_each(executor, &session->executors)
		if ((*executor)->open && !(*executor)->open(session, error))
			return false;
	return true;
}

void executors_begin_events(struct session *session)
{
	vec_for_each(executor, &session->executors)
		if ((*executor)->begin_events)
			(*executor)->begin_events(session);
}

void executors_drain(struct session *session)
{
	u64 began_ns = session->orders_output ? monotonic_ns() : 0;

	vec_for_each(executor, &session->executors)
		if ((*executor)->drain)
			(*executor)->drain(session);
	order_release(session, began_ns);
}

void executors_gather(struct session *session)
{
	deltas_merge_running(session);
	vec_for_each(executor, &session->executors)
		if ((*executor)->gather)
			(*executor)->gather(session);
}

void executors_advise(struct session *session)
{
	vec_for_each(executor, &session->executors)
		if ((*executor)->advise)
			(*executor)->advise(session);
}

void executors_end_events(struct session *session)
{
	vec_for_each(executor, &session->executors)
		if ((*executor)->end_events)
			(*executor)->end_events(session);
}

void executors_close(struct session *session)
{
	vec_for_each(executor, &session->executors)
		if ((*executor)->close)
			(*executor)->close(session);
}
