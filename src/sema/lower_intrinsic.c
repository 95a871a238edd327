/* The small built-ins on which the tapsets are written. */
#include "abi/context.h"
#include "provider/decoder/decoder.h"
#include "sema/lower.h"

struct value lower_routine(struct lowering *lowering, const struct node *node)
{
	enum routine_id id = builtin_detail(node);

	/* A string that the routine changes is its first argument: a local, never a copy. */
	u32 first = strchr(routines[id].signature, 'S') != NULL;
	struct value *arguments =
		lower_in_order(lowering, node->children + first, node->count - first);
	struct operand operands[5] = {};

	if (first)
		operands[0] = lower_expression(lowering, node->children[0]).operand;
	for (u32 i = first; i < node->count; i++)
		operands[i] = arguments[i - first].operand;
	lowering_at(lowering, node);

	struct operand result = ir_routine_with(&lowering->builder, id, operands);

	return ends_with(routines[id].signature, "o") ? string_value(result, VALUE_OWNED) :
							number_value(result);
}

/* @kderef(size, address) and @uderef(size, address), which do not extend the sign. */
struct value lower_read(struct lowering *lowering, const struct node *node)
{
	struct value *arguments = lower_arguments(lowering, node);
	s64 size = arguments[0].operand.value;

	if (!is_reachable(lowering))
		return no_value();
	if (!ir_is_constant(arguments[0].operand) ||
	    (size != 1 && size != 2 && size != 4 && size != 8)) {
		lowering_error(lowering, node,
			       "the size of a read must be a constant: 1, 2, 4 or 8");
		return no_value();
	}
	return number_value(
		ir_read(&lowering->builder, builtin_detail(node), arguments[1].operand, size));
}

struct operand string_length(struct lowering *lowering, struct operand string)
{
	return ir_extract(&lowering->builder, ir_load(&lowering->builder, string, 0), 0, 32, false);
}

struct value lower_length(struct lowering *lowering, const struct node *node)
{
	return number_value(string_length(lowering, lower_arguments(lowering, node)[0].operand));
}

u32 string_size_of(const struct lowering *lowering, const struct node *node)
{
	const struct program *program = lowering->compiler->program;

	return map_get_number(&program->stacks.long_strings, (uintptr_t)node) ?
		       program->image.string_size :
		       program->image.string_limit;
}

/* A literal's cut is counted when it is added to another string. */
static struct value counted_copy(struct lowering *lowering, struct operand literal)
{
	struct operand copy = ir_string(&lowering->builder);

	ir_append(&lowering->builder, copy, literal);
	return string_value(copy, VALUE_OWNED);
}

struct value literal_value(struct lowering *lowering, const char *text)
{
	struct operand literal = ir_literal(&lowering->builder, text);

	if (strlen(text) >= lowering->builder.image->string_limit)
		return counted_copy(lowering, literal);
	return string_value(literal, VALUE_FIXED);
}

struct value lower_site_constant(struct lowering *lowering, const struct node *node)
{
	int constant = declaration_find(site_constants, node->children[0]->text);
	struct value value = site_value(lowering, constant);

	if (lowering->probing) {
		lowering->depends_on_site = true;
		lowering->probe_failed |= !value.type;
	}
	value.type = site_constants[constant].detail;

	/* Which site has fired, and so whether its string was cut, is known only at run time. */
	if (value.type == TYPE_STRING && !lowering->is_trial &&
	    lowering->builder.image->has_cut_literals)
		return counted_copy(lowering, value.operand);
	return value;
}

struct value lower_load(struct lowering *lowering, const struct node *node)
{
	return number_value(
		ir_load(&lowering->builder, lower_arguments(lowering, node)[0].operand, 0));
}

struct value lower_unsigned(struct lowering *lowering, const struct node *node)
{
	struct value *arguments = lower_arguments(lowering, node);
	struct value value = number_value(ir_binary(&lowering->builder, builtin_detail(node),
						    arguments[0].operand, arguments[1].operand));

	value.ownership = arguments[0].ownership;
	return value;
}

struct value lower_in_process(struct lowering *lowering, const struct node *node UNUSED)
{
	return number_value(ir_constant(lowering->access.is_in_process));
}

/* __thread_fact(enum thread_fact), for a handler inside the process. */
struct value lower_thread_fact(struct lowering *lowering, const struct node *node)
{
	return number_value(
		ir_context(&lowering->builder, CONTEXT_FACT(node->children[0]->number)));
}

/* 0 if the script never looks at what matched. */
struct value lower_match_state(struct lowering *lowering, const struct node *node UNUSED)
{
	u32 offset = lowering->compiler->match_offset;

	return number_value((struct operand){ offset ? IR_FRAME : IR_CONSTANT, offset });
}

/* __fault(space, address) */
struct value lower_fault(struct lowering *lowering, const struct node *node)
{
	struct value *arguments = lower_arguments(lowering, node);
	struct ir_builder *builder = &lowering->builder;
	struct ir_block *in_kernel = ir_block(builder);

	ir_jump_if(builder, IR_EQUAL, arguments[0].operand, ir_constant(SPACE_KERNEL), in_kernel);
	ir_raise_fault(builder, SPACE_USER, arguments[1].operand);
	ir_place(builder, in_kernel);
	ir_raise_fault(builder, SPACE_KERNEL, arguments[1].operand);
	return no_value();
}

struct value lower_error(struct lowering *lowering, const struct node *node)
{
	ir_raise(&lowering->builder, lower_arguments(lowering, node)[0].operand);
	return no_value();
}

struct value lower_abort(struct lowering *lowering, const struct node *node UNUSED)
{
	ir_store(&lowering->builder, IR_FRAME_FIELD(position), 0, ir_constant((s64)POSITION_ABORT));
	ir_jump(&lowering->builder, lowering->builder.catch_block);
	return no_value();
}

struct value lower_session_fact(struct lowering *lowering, const struct node *node)
{
	const struct sema_options *options = lowering->compiler->options;
	const char *name = node->children[0]->text;
	enum session_fact fact = declaration_find(session_facts, name);

	if (session_facts[fact].detail == TYPE_STRING)
		return literal_value(lowering, environment_fact(options->environment, name) ?: "");
	if (fact == SESSION_STRING_SIZE)
		return number_value(ir_constant((s64)options->limits.string_size));
	return number_value(ir_constant(options->session_fact(
		options->resolver, fact, node->count > 1 ? node->children[1]->text : "")));
}

struct value lower_decoder(struct lowering *lowering, const struct node *node)
{
	const char *name = node->children[0]->text;
	ref decoder = decoder_find(lowering->access.resolver, lowering->builder.image, name);

	if (!decoder)
		lowering_error(lowering, node, "there is no decoder \"%s\"", name);
	return number_value(ir_constant((s64)decoder));
}

struct value lower_probe_write(struct lowering *lowering, const struct node *node)
{
	const struct node *name = node->children[0];
	const struct scope *scope = lowering->unit->scope;
	const struct variable *local =
		name->kind == NODE_NAME ? map_get(&scope->names, name->text) : NULL;

	return number_value(ir_constant(local && local->is_set_by_probe));
}
