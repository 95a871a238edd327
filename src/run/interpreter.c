/* The executor that interprets handlers in spile's own event loop, one at a time. */
#include "interp/interp.h"
#include "run/state.h"
#include "runtime/platform.h"

static bool can_run(const struct site *site)
{
	return site->trigger != TRIGGER_KERNEL;
}

static struct site_traits traits(const struct site *site UNUSED)
{
	return (struct site_traits){ .stack_context = CONTEXT_NONE };
}

static bool plan(struct active_handler *handler, struct error *error UNUSED)
{
	handler->own_stack_size = interp_stack_size(&handler->compiled->ir,
						    handler->session->options->limits.nesting);
	return true;
}

static void start(struct active_handler *handler)
{
	interp_run(&handler->compiled->ir, handler->session->own_frame, NULL);
}

static u64 count_failures(const struct active_handler *handler)
{
	return ((const struct frame *)heap_at(handler->session->own_frame))->failures;
}

const struct executor interpreter_executor = {
	.description = "interpreted",
	.can_run = can_run,
	.traits = traits,
	.plan = plan,
	.start = start,
	.count_failures = count_failures,
};
