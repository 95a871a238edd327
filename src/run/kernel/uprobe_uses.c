/* Finds what each handler of a uprobe reads, so that its probe can go where it costs least. */
#include "provider/code/cheapen.h"
#include "run/kernel/kernel.h"

static bool reads_user_memory(const struct bpf_insn *instruction)
{
	return instruction->code == (BPF_JMP | BPF_CALL) && !instruction->src_reg &&
	       (instruction->imm == BPF_FUNC_probe_read_user ||
		instruction->imm == BPF_FUNC_probe_read_user_str ||
		instruction->imm == BPF_FUNC_copy_from_user ||
		instruction->imm == BPF_FUNC_copy_from_user_task);
}

/* The words of the context that it reads. A stack begins with them all. */
static u64 context_of(const struct ir_instruction *instruction)
{
	if (instruction->opcode == IR_CONTEXT)
		return 1ULL << instruction->number / sizeof(u64) % 64;
	if (instruction->opcode == IR_ROUTINE &&
	    routines[instruction->number].flags & ROUTINE_STACKS)
		return ~0ULL;
	for (u32 i = 0; i < instruction->count; i++)
		if (instruction->operands[i].kind == IR_CONTEXT_POINTER)
			return ~0ULL;
	return 0;
}

static struct uprobe_use use_by(const struct active_handler *handler)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct bpf_linked linked = kernel_link(&arena, handler);
	struct uprobe_use use = {};

	ir_for_each_instruction(instruction, &handler->compiled->ir)
		use.context |= context_of(instruction);
	vec_for_each(instruction, &linked.instructions)
		use.memory |= reads_user_memory(instruction);
	return use;
}

void uprobe_uses_apply(struct session *session)
{
	AUTO_VEC struct uprobe_uses uses = {};

	vec_for_each(handler, &session->handlers) {
		const struct site *first = first_site(handler);

		if (first->trigger != TRIGGER_KERNEL || !is_uprobe(first->hook))
			continue;
		/* Another executor may patch the instructions around its sites. */
		if (handler->executor != &kernel_executor)
			return;

		struct uprobe_use use = use_by(handler);

		vec_for_each(site, &handler->compiled->sites) {
			use.site = *site;
			vec_push(&uses, use);
		}
	}
	if (uses.count)
		code_cheapen(&uses);
}
