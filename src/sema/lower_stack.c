/* The intrinsics that take a stack at the probed place, and that make a string of one. */
#include "arch/registers.h"
#include "sema/lower.h"

static const char *const form_names[FORM_COUNT] = {
	[FORM_ADDRESSES] = "addresses",
	[FORM_CALLERS] = "callers",
	[FORM_FULL] = "full",
	[FORM_SYMBOLS] = "symbols",
	[FORM_SIMPLE] = "simple",
	[FORM_BRIEF] = "brief",
	[FORM_LINES] = "lines",
	[FORM_NAME] = "name",
	[FORM_DATA] = "data",
	[FORM_MODULE] = "module",
	[FORM_FILE] = "file",
	[FORM_LINE] = "line",
	[FORM_FILE_LINE] = "file and line",
};

struct stack_kind stack_kind_of(const struct node *node)
{
	struct stack_kind kind = { streq(node->children[1]->text, "user"), 0 };

	if (kind.space == SPACE_KERNEL && !streq(node->children[1]->text, "kernel"))
		BUG("a stack has no space '%s'", node->children[1]->text);
	while (!streq(form_names[kind.form], node->children[2]->text))
		if (++kind.form == FORM_COUNT)
			BUG("a stack has no form '%s'", node->children[2]->text);
	return kind;
}

static enum stack_context context_of(struct lowering *lowering)
{
	lowering->depends_on_site = true;
	return lowering_traits(lowering).stack_context;
}

/* At a function's entry: the stack pointer on x86-64, and the link register on aarch64. */
static struct operand read_link(struct ir_builder *builder)
{
	const struct machine *machine = machine_host();
	unsigned number = machine->return_address_size ? machine->sp : UNWIND_ARM_RETURN;

	return ir_context(builder, machine->registers[number].offset);
}

static enum routine_id choose_capture(enum stack_context context)
{
	if (UNWIND_HOST == UNWIND_X86_64 && context == CONTEXT_TRACEPOINT)
		return RT_stack_recall;
	if (UNWIND_HOST == UNWIND_X86_64 && context == CONTEXT_KRETPROBE)
		return RT_stack_capture_return;
	return RT_stack_capture;
}

/* __kernel_stack() */
struct value lower_kernel_stack(struct lowering *lowering, const struct node *node UNUSED)
{
	struct ir_builder *builder = &lowering->builder;
	enum stack_context context = context_of(lowering);
	struct operand detail = ir_constant(0);

	if (context == CONTEXT_NONE || context == CONTEXT_UPROBE)
		return number_value(ir_routine(builder, RT_stack_none, ir_constant(SPACE_KERNEL),
					       ir_constant(ENDING_NO_CONTEXT)));
	if (context == CONTEXT_KRETPROBE)
		detail = ir_routine(builder, RT_stack_probed_function);
	else if (context != CONTEXT_TRACEPOINT)
		detail = read_link(builder);

	struct operand size = ir_routine(builder, choose_capture(context));

	return number_value(
		ir_routine(builder, RT_stack_kernel, size, ir_constant(context), detail));
}

/* __user_stack(), and __user_stack_from(pc, sp, fp) */
struct value lower_user_stack(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	struct value *from = lower_in_order(lowering, node->children, node->count);
	enum stack_context context = context_of(lowering);

	if (context == CONTEXT_NONE)
		return number_value(ir_routine(builder, RT_stack_none, ir_constant(SPACE_USER),
					       ir_constant(ENDING_NO_CONTEXT)));
	if (node->count)
		return number_value(ir_routine(builder, RT_stack_user_from, from[0].operand,
					       from[1].operand, from[2].operand));

	return number_value(ir_routine(builder, RT_stack_user, returned_function(lowering)));
}

/*
 * __stack_text(trace, "SPACE", "FORM"[, most frames]), and __stack_reformat(), which has in place
 * of the trace a string with its addresses.
 */
struct value lower_stack_text(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	struct stack_needs *needs = &lowering->compiler->program->stacks;
	struct stack_kind kind = stack_kind_of(node);
	struct value *arguments = lower_in_order(lowering, node->children, node->count);
	struct operand trace = arguments[0].operand;
	struct operand limit = node->count > 3 ? arguments[3].operand : ir_constant(INT32_MAX);
	enum stack_mode mode = lowering->unit->executor->is_concurrent ?
				       needs->modes[kind.space][kind.form] :
				       MODE_TOKEN;

	if (!is_reachable(lowering))
		return literal_value(lowering, "");
	if (arguments[0].type == TYPE_STRING)
		trace = ir_routine(builder, RT_stack_parse, ir_constant(kind.space), trace);
	needs->names[kind.space] = true;
	needs->symbols[kind.space] |= mode >= MODE_TEXT_IF_KNOWN && kind.form > FORM_CALLERS;
	needs->lines[kind.space] |= mode == MODE_TEXT && kind.form >= FORM_FILE;
	needs->files_first |=
		kind.space == SPACE_USER && (mode == MODE_TEXT || mode == MODE_STEADY_TOKEN);
	return string_value(
		ir_routine(builder, mode >= MODE_TEXT_IF_KNOWN ? RT_stack_format : RT_stack_token,
			   trace, ir_constant(STYLE(kind.form, mode)), limit),
		VALUE_OWNED);
}

static void note_routine(struct stack_needs *needs, enum routine_id id)
{
	needs->memory |= routines[id].flags & ROUTINE_STACKS;
	needs->symbols[SPACE_KERNEL] |=
		id == RT_stack_kernel || id == RT_stack_task || id == RT_stack_kernel_row;
	needs->tasks |= id == RT_stack_task;
	needs->orc |= id == RT_stack_task || id == RT_stack_recall || id == RT_stack_capture_return;
	needs->unwinds |= id == RT_stack_user || id == RT_stack_user_from || id == RT_stack_waiting;
	needs->names[SPACE_USER] |= needs->unwinds || id == RT_stack_is_in_file;
	needs->files_first |= id == RT_stack_count;
}

void find_stack_needs(struct program *program)
{
	vec_for_each(handler, &program->handlers)
		ir_for_each_instruction(instruction, &(*handler)->ir)
			if (instruction->opcode == IR_ROUTINE)
				note_routine(&program->stacks, instruction->number);
}
