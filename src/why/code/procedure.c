#include "why/code/procedure.h"

enum {
	STEP_LIMIT = 30000, /* which also bounds the depth of visit() */
	PATCH_AREA = 3, /* instructions at a function's start, among which ftrace has its call */
};

/* The compiler puts unrelated code right after a call of one of these. */
static const char *const never_return[] = {
	"__stack_chk_fail", "panic",	      "fortify_panic",	 "__fortify_panic",
	"usercopy_abort",   "do_exit",	      "do_group_exit",	 "make_task_dead",
	"kthread_exit",	    "skb_over_panic", "skb_under_panic", "skb_panic",
};

static bool decode_at(struct kernel_memory *memory, u64 address, struct instruction *instruction)
{
	u8 code[INSTRUCTION_MAX_LENGTH];
	size_t size = kernel_memory_read(memory, address, code, sizeof(code));

	return decode_instruction(DECODE_HOST, code, size, address, instruction);
}

/* Such code comes and goes, so ftrace's own may now lie where a BPF program was listed. */
static bool is_generated(const struct code_symbol *symbol)
{
	return symbol->module &&
	       (streq(symbol->module, "bpf") || starts_with(symbol->module, "__builtin__"));
}

/* Gives the address of ftrace's call at the start of a function, or 0. */
static u64 find_ftrace_call(struct kernel_memory *memory, u64 start, bool *is_hooked)
{
	const u32 save_link_register = 0xaa1e03e9; /* mov x9, x30 */
	struct instruction instruction;
	u32 before = 0;

	for (int i = 0; i < PATCH_AREA && decode_at(memory, start, &instruction); i++) {
		if (instruction.kind == INSTRUCTION_CALL) {
			const struct code_symbol *callee =
				kernel_memory_symbol(memory, instruction.target);
			bool is_named = callee && callee->start == instruction.target &&
					!is_generated(callee);

			*is_hooked = DECODE_HOST == EM_X86_64 && is_named &&
				     streq(callee->name, "ftrace_regs_caller");
			if (DECODE_HOST == EM_AARCH64)
				return before == save_link_register ? start : 0;
			return !is_named || starts_with(callee->name, "ftrace_") ? start : 0;
		}
		if (DECODE_HOST == EM_X86_64 && instruction.kind != INSTRUCTION_LANDING_PAD &&
		    (instruction.kind != INSTRUCTION_NOP || instruction.length != 4))
			break;
		kernel_memory_read(memory, start, &before, sizeof(before));
		start += instruction.length;
	}
	return 0;
}

bool procedure_is_traced(struct kernel_memory *memory, u64 address)
{
	const struct procedure *known = map_get_number(&memory->procedures, address);

	return known ? known->is_traced : find_ftrace_call(memory, address, &(bool){ false }) != 0;
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
	while (count && !streq(names[count - 1], name))
		count--;
	return count;
}

/*
 * Sets the kind and the callee of a call or jump to @target, unless it stays in the function. What
 * leads to no function's start is a thunk or a veneer, and counts as indirect.
 */
static bool leaves(struct kernel_memory *memory, const struct procedure *procedure,
		   struct code_step *step, u64 target)
{
	const struct code_symbol *symbol = kernel_memory_symbol(memory, target);
	bool is_call = step->instruction.kind == INSTRUCTION_CALL;

	/* Call depth tracking enters a function through the padding before it. */
	if (symbol && starts_with(symbol->name, "__pfx_")) {
		target = symbol->start + symbol->size;
		symbol = kernel_memory_symbol(memory, target);
	}
	if (symbol && !is_call && strstr(symbol->name, "return_thunk")) {
		step->kind = STEP_RETURN;
		return true;
	}

	bool is_thunk = !symbol || starts_with(symbol->name, "__x86_indirect_") ||
			starts_with(symbol->name, "__indirect_thunk");

	if (!is_call && !is_thunk &&
	    (symbol->is_cold || symbol == procedure->symbol ||
	     (target != symbol->start && DECODE_HOST == EM_X86_64)))
		return false;
	step->kind = is_call ? STEP_CALL : STEP_TAIL_CALL;
	step->callee = !is_thunk && target == symbol->start ? target : 0;
	if (step->callee && is_among(symbol->name, never_return, ARRAY_SIZE(never_return)))
		step->kind = STEP_STOP;
	return true;
}

static struct code_step *add_step(struct kernel_memory *memory, struct procedure *procedure)
{
	struct code_step *step = arena_new(&memory->arena, struct code_step);

	vec_push_in(&memory->arena, &procedure->steps, step);
	return step;
}

/* Gives the address that it jumps to within the function, or 0. */
static u64 classify(struct kernel_memory *memory, struct procedure *procedure,
		    struct code_step *step)
{
	const struct instruction *instruction = &step->instruction;
	struct code_step outside = { .instruction = *instruction,
				     .is_implied = true,
				     .is_lifted = true };

	switch (instruction->kind) {
	case INSTRUCTION_CALL:
	case INSTRUCTION_JUMP:
		return leaves(memory, procedure, step, instruction->target) ? 0 :
									      instruction->target;
	case INSTRUCTION_CONDITIONAL:
		step->kind = STEP_BRANCH;
		if (!leaves(memory, procedure, &outside, instruction->target))
			return instruction->target;
		step->taken = add_step(memory, procedure);
		*step->taken = outside;
		step->taken->order = --procedure->last_order;
		return 0;
	case INSTRUCTION_INDIRECT_CALL:
		step->kind = STEP_CALL;
		return 0;
	case INSTRUCTION_INDIRECT_JUMP:
		step->kind = STEP_TAIL_CALL;
		return 0;
	case INSTRUCTION_RETURN:
		step->kind = STEP_RETURN;
		return 0;
	case INSTRUCTION_TRAP:
		step->kind = STEP_TRAP;
		return 0;
	default:
		return 0;
	}
}

/* C never runs off the end of a symbol. Assembly may, into its next label. */
static bool goes_on(struct kernel_memory *memory, const struct code_step *step)
{
	u64 after = step->instruction.address + step->instruction.length;
	const struct code_symbol *next;

	if (step->kind == STEP_PLAIN || step->kind == STEP_BRANCH)
		return true;
	if ((step->kind != STEP_CALL && step->kind != STEP_TRAP) || step->instruction.length == 1)
		return false;
	next = kernel_memory_symbol(memory, after);
	return next && next->start != after;
}

static struct code_step *visit(struct kernel_memory *memory, struct procedure *procedure,
			       u64 address);

/* Code that nothing else leads to is a case of a switch. Any branch target may be one too. */
static void find_table_targets(struct kernel_memory *memory, struct procedure *procedure, u64 body)
{
	const struct code_symbol *symbol = procedure->symbol;
	struct instruction instruction;
	bool has_table = false;

	for (u64 at = body; at < symbol->start + symbol->size; at += instruction.length) {
		if (!decode_at(memory, at, &instruction))
			break;
		if (instruction.kind == INSTRUCTION_NOP || instruction.kind == INSTRUCTION_TRAP ||
		    map_get_number(&procedure->by_address, at))
			continue;
		visit(memory, procedure, at)->is_join = true;
		has_table = true;
	}
	if (!has_table)
		return;
	vec_for_each(step, &procedure->steps) {
		if ((*step)->taken)
			(*step)->taken->is_join = true;
	}
	vec_for_each(step, &procedure->steps) {
		if ((*step)->is_join && !(*step)->is_implied)
			vec_push_in(&memory->arena, &procedure->table_targets, *step);
	}
}

/* Decodes depth first, and numbers the steps in reverse postorder. */
static struct code_step *visit(struct kernel_memory *memory, struct procedure *procedure,
			       u64 address)
{
	struct code_step *step = map_get_number(&procedure->by_address, address);

	if (step) {
		step->is_join = true;
		return step;
	}
	step = add_step(memory, procedure);
	*map_put_number(&procedure->by_address, address) = step;
	if (procedure->steps.count > STEP_LIMIT ||
	    !decode_at(memory, address, &step->instruction)) {
		*step = (struct code_step){ .instruction.address = address,
					    .kind = STEP_STOP,
					    .is_lifted = true };
		return step;
	}

	u64 target = classify(memory, procedure, step);

	if (target && step->kind == STEP_BRANCH)
		step->taken = visit(memory, procedure, target);
	if (target && step->kind == STEP_PLAIN)
		step->next = visit(memory, procedure, target);
	else if (goes_on(memory, step))
		step->next = visit(memory, procedure, address + step->instruction.length);
	step->order = --procedure->last_order;
	return step;
}

/* x86-64 kernels that have retpolines are built with no jump tables. */
static bool may_have_table(const struct procedure *procedure)
{
	vec_for_each(step, &procedure->steps)
		if ((*step)->instruction.kind == INSTRUCTION_INDIRECT_JUMP)
			return true;
	return false;
}

struct procedure *procedure_at(struct kernel_memory *memory, u64 address)
{
	struct procedure *procedure = map_get_number(&memory->procedures, address);
	const struct code_symbol *symbol = kernel_memory_symbol(memory, address);
	struct instruction call;

	if (procedure || !symbol)
		return procedure;
	procedure = arena_new(&memory->arena, struct procedure);
	procedure->symbol = symbol;
	procedure->by_address.arena = &memory->arena;
	procedure->last_order = UINT32_MAX;
	*map_put_number(&memory->procedures, address) = procedure;

	u64 ftrace_call = find_ftrace_call(memory, address, &procedure->is_hooked);

	procedure->is_traced = ftrace_call && decode_at(memory, ftrace_call, &call);

	/* What comes before ftrace's call is only for that, and is not part of the graph. */
	u64 body = procedure->is_traced ? ftrace_call + call.length : address;

	procedure->entry = visit(memory, procedure, body);
	if (may_have_table(procedure))
		find_table_targets(memory, procedure, body);
	return procedure;
}

struct code_step *procedure_reach(struct kernel_memory *memory, struct procedure *procedure,
				  u64 address)
{
	return visit(memory, procedure, address);
}

void step_lift(struct kernel_memory *memory, struct code_step *step)
{
	u8 code[INSTRUCTION_MAX_LENGTH];

	if (step->is_lifted)
		return;

	struct lifting lifting = { .target = immediate(0) };

	kernel_memory_read(memory, step->instruction.address, code, step->instruction.length);
	lift_instruction(code, &step->instruction, &lifting);
	step->is_lifted = true;
	step->op_count = lifting.count;
	step->ops = arena_copy(&memory->arena, lifting.ops, lifting.count * sizeof(*lifting.ops));
	step->condition = lifting.condition;
	step->target = lifting.target;
}

static bool is_constant(struct micro_source source, s32 number)
{
	return source.number == NO_REGISTER && (s32)source.constant == number;
}

bool procedure_mentions(struct kernel_memory *memory, struct procedure *procedure, s32 number)
{
	vec_for_each(step, &procedure->steps) {
		step_lift(memory, *step);
		for (const struct micro_op *op = (*step)->ops;
		     op < (*step)->ops + (*step)->op_count; op++)
			if (op->code < MICRO_FLAGS_UNKNOWN &&
			    (is_constant(op->a, number) || is_constant(op->b, number)))
				return true;
	}
	return false;
}
