/* Loads a handler for the BPF trampoline of one kernel function, if it is fit to run there. */
#include "run/kernel/kernel.h"

/* An fexit trampoline is a frame on the stack, and one that ORC does not describe. */
static bool takes_kernel_stacks(const struct session *session)
{
	vec_for_each(handler, &session->handlers)
		ir_for_each_instruction(instruction, &handler->compiled->ir)
			if (instruction->opcode == IR_ROUTINE &&
			    routines[instruction->number].flags & ROUTINE_STACKS)
				return true;
	return false;
}

int trampolines_load(struct attachment *attachment, const struct trampoline *trampoline)
{
	struct active_handler *handler = (struct active_handler *)attachment;
	struct session *session = handler->session;
	struct kernel_handler *own = handler->state;
	CLEANUP(arena_free) struct arena arena = {};

	if (trampoline->hook == HOOK_FEXIT && takes_kernel_stacks(session))
		return -1;

	struct bpf_code code = bpf_adapt_to_trampoline(&arena, &own->code, trampoline);
	struct bpf_linked linked =
		bpf_link(&arena, &code, &session->runtime.settings, session->maps);
	struct error error;

	if (bpf_has_routine(&linked, RT_read_cached))
		page_cache_describe(session);
	features_bind_kfuncs(session, &linked, trampoline->hook);
	linked.kernel_function = trampoline->function;

	int program = bpf_load(&linked, trampoline->hook, &error);

	if (program < 0)
		diag_verbose(2, "no trampoline for %s: %s", first_site(handler)->point, error.text);
	else
		vec_push_in(&session->arena, &own->loaded, program);
	return program;
}
