/* The list of executors, and the steps that a session has each of its own take. */
#include "run/state.h"

/* A handler goes to the first that can run it. */
#define EXECUTORS(X)                                                                               \
	X(interpreter_executor)                                                                    \
	X(kernel_executor)

#define DECLARE(name) extern const struct executor name;
EXECUTORS(DECLARE)

#define ADDRESS(name) &(name),
const struct executor *const executors[] = { EXECUTORS(ADDRESS) NULL };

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

void executors_compile(struct session *session)
{
	vec_for_each(handler, &session->handlers)
		if (handler->executor->compile)
			handler->executor->compile(handler);
}

bool executors_open(struct session *session)
{
	struct error error;

	vec_for_each(executor, &session->executors) {
		if ((*executor)->open && !(*executor)->open(session, &error)) {
			report_error_to(session->diagnostics, "%s", error.text);
			return false;
		}
	}
	return true;
}

void executors_drain(struct session *session)
{
	vec_for_each(executor, &session->executors)
		if ((*executor)->drain)
			(*executor)->drain(session);
}

u64 executors_count_nested(const struct session *session)
{
	u64 count = 0;

	vec_for_each(handler, &session->handlers)
		if (handler->executor->count_nested)
			count += handler->executor->count_nested(handler);
	return count;
}

void executors_close(struct session *session)
{
	vec_for_each(executor, &session->executors)
		if ((*executor)->close)
			(*executor)->close(session);
}
