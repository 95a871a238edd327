/* Finds the descendants that the target has before the session starts. */
#include "run/state.h"
#include "runtime/platform.h"
#include "sys/process.h"

static bool add_children(void)
{
	struct process_list processes = {};
	bool has_grown = false;

	process_list_all(&processes);
	vec_for_each(process, &processes) {
		if (rt_is_descendant(process->parent) && !rt_is_descendant(process->pid)) {
			rt_set_descendant(process->pid, true);
			has_grown = true;
		}
	}
	vec_free(&processes);
	return has_grown;
}

/* A process may fork between being listed and being added, so the last pass has to find nothing. */
void descendants_find(const struct session *session)
{
	int target = session->options->resolver->target;

	if (!target || !session->is_concurrent)
		return;
	rt_set_descendant(target, true);
	while (!session->options->child && add_children())
		continue;
}
