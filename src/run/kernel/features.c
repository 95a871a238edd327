/* Has programs use what the running kernel offers beyond the oldest, found by trying it. */
#include "bpf/assembler.h"
#include "debuginfo/elf/objects.h"
#include "provider/place/kernel_types.h"
#include "run/kernel/kernel.h"

static const char *const kfunc_names[KFUNC_COUNT] = {
	[KFUNC_PREEMPT_DISABLE] = "bpf_preempt_disable",
	[KFUNC_PREEMPT_ENABLE] = "bpf_preempt_enable",
	[KFUNC_IRQ_SAVE] = "bpf_local_irq_save",
	[KFUNC_IRQ_RESTORE] = "bpf_local_irq_restore",
	[KFUNC_CAST] = "bpf_rdonly_cast",
};

static bool is_live(const struct session *session)
{
	return objects_are_live(resolver_objects(session->options->resolver));
}

static void find_kfuncs(struct session *session, enum kfunc first, enum kfunc last, u32 *ids)
{
	struct btf_file *btf = is_live(session) ?
				       kernel_btf(session->options->resolver, NULL, IGNORE_ERROR) :
				       NULL;

	for (enum kfunc kfunc = first; btf && kfunc <= last; kfunc++)
		ids[kfunc] = btf_function_id(btf, kfunc_names[kfunc]);
}

static bool kernel_accepts(struct session *session, struct assembler *as, const u32 *kfuncs)
{
	struct bpf_code code = {};

	asm_return(as, 0);
	vec_push_in(as->arena, &code.functions, asm_finish(as, "spile_test", "c:l"));

	struct bpf_linked linked =
		bpf_link(as->arena, &code, &session->runtime.settings, session->maps);

	bpf_bind_kfuncs(&linked, kfuncs);

	AUTO_CLOSE int program = bpf_load(&linked, HOOK_RAW_TRACEPOINT, IGNORE_ERROR);

	return program >= 0;
}

/* Some kernels have these kfuncs, but refuse a call of a global function between them. */
static void try_preemption(struct session *session, struct kernel_features *features)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct assembler as = { .arena = &arena };
	u32 ids[KFUNC_COUNT] = {};

	features->tried_preemption = true;
	find_kfuncs(session, KFUNC_PREEMPT_DISABLE, KFUNC_IRQ_RESTORE, ids);
	asm_kfunc(&as, KFUNC_PREEMPT_DISABLE);
	asm_call(&as, RT_cpu);
	asm_kfunc(&as, KFUNC_PREEMPT_ENABLE);
	if (ids[KFUNC_PREEMPT_DISABLE] && kernel_accepts(session, &as, ids))
		memcpy(features->kfuncs, ids, (KFUNC_IRQ_RESTORE + 1) * sizeof(*ids));
}

/* Some kernels can cast only to a struct. */
static void try_cast(struct session *session, struct kernel_features *features)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct assembler as = { .arena = &arena };
	u32 ids[KFUNC_COUNT] = {}, done = asm_label(&as);

	features->tried_cast = true;
	find_kfuncs(session, KFUNC_CAST, KFUNC_CAST, ids);
	asm_load(&as, R1, R1, 0);
	asm_kernel_pointer(&as, done);
	asm_load(&as, R0, R0, 0);
	asm_place(&as, done);
	if (ids[KFUNC_CAST] && kernel_accepts(session, &as, ids))
		features->kfuncs[KFUNC_CAST] = ids[KFUNC_CAST];
}

static bool calls(const struct bpf_linked *program, enum kfunc kfunc)
{
	vec_for_each(call, &program->kfunc_calls)
		if (call->target == kfunc)
			return true;
	return false;
}

void features_bind_kfuncs(struct session *session, struct bpf_linked *program, enum hook hook)
{
	struct kernel_features *features = &kernel_session(session)->features;
	bool is_preemptible =
		hook != HOOK_KPROBE && hook != HOOK_KPROBE_MULTI && hook != HOOK_PERF_EVENT;

	if (!features->tried_preemption && is_preemptible && calls(program, KFUNC_PREEMPT_DISABLE))
		try_preemption(session, features);
	if (!features->tried_cast && calls(program, KFUNC_CAST))
		try_cast(session, features);

	struct kernel_features used = *features;

	if (!is_preemptible)
		used.kfuncs[KFUNC_PREEMPT_DISABLE] = used.kfuncs[KFUNC_PREEMPT_ENABLE] = 0;
	/* A uprobe's program that is preempted does not make the kernel skip others' events. */
	if (!is_preemptible || is_uprobe(hook))
		used.kfuncs[KFUNC_IRQ_SAVE] = used.kfuncs[KFUNC_IRQ_RESTORE] = 0;
	bpf_bind_kfuncs(program, used.kfuncs);
}

static bool asks_about_task(const struct session *session)
{
	vec_for_each(handler, &session->handlers)
		ir_for_each_instruction(instruction, &handler->compiled->ir)
			if (handler->executor == &kernel_executor &&
			    instruction->opcode == IR_ROUTINE &&
			    (instruction->number == RT_pid_tgid ||
			     instruction->number == RT_task_name))
				return true;
	return false;
}

void features_describe_task(struct session *session)
{
	struct resolver *resolver = session->options->resolver;
	struct settings *settings = &session->runtime.settings;
	u32 pid, tgid, name;

	if (!asks_about_task(session) || !is_live(session) ||
	    !kernel_offset(resolver, "task_struct", "pid", &pid) ||
	    !kernel_offset(resolver, "task_struct", "tgid", &tgid) ||
	    !kernel_offset(resolver, "task_struct", "comm", &name))
		return;
	settings->reads_task = true;
	settings->own_pid = pid;
	settings->own_tgid = tgid;
	settings->own_name = name;
}
