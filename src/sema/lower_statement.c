/* Lowers statements to IR, and charges loops to MAXACTION. */
#include "sema/lower.h"

/* A trial lowering is discarded, so it adds nothing to the script's size; but it must fit too. */
bool lowering_spend(struct lowering *lowering, u64 operations)
{
	struct compiler *compiler = lowering->compiler;

	lowering->spent += operations;
	if (spend(compiler, lowering->unit->span,
		  lowering->is_trial ? lowering->spent : operations)) {
		compiler->size -= lowering->is_trial ? lowering->spent : 0;
		return true;
	}
	lowering->failed = true;
	ir_jump(&lowering->builder, lowering->builder.catch_block);
	return false;
}

/* Parameters are left for the caller to bind. */
void begin_instance(struct lowering *lowering, struct instance *instance, struct scope *scope)
{
	struct ir_builder *builder = &lowering->builder;

	instance->scope = scope;
	instance->locals = arena_array(builder->arena, struct value, scope->locals.count);
	instance->typed_locals =
		arena_array(builder->arena, struct typed_local, scope->locals.count);
	lowering_spend(lowering, 1 + scope->locals.count);
	vec_for_each(item, &scope->locals) {
		struct variable *local = *item;
		struct value *value = &instance->locals[local->index];

		if (local->is_parameter || !local->uses)
			continue;
		if (type_of(&local->type) == TYPE_STRING) {
			*value = string_value(ir_string(builder), VALUE_LOCAL);
		} else {
			*value = number_value(ir_register(builder));
			value->ownership = VALUE_LOCAL;
			ir_move(builder, value->operand, ir_constant(0));
			typing_declare(lowering, &instance->typed_locals[local->index], local,
				       no_value());
		}
	}
	lowering->instance = instance;
}

/*
 * Only loops and recursion are charged, and only for the statements that surely run. So a handler
 * that fits MAXACTION when every statement is counted also fits here, and none runs for ever.
 */
void charge_actions(struct lowering *lowering, const struct node *body)
{
	const struct limits *limits = &lowering->compiler->options->limits;
	struct ir_builder *builder = &lowering->builder;
	bool is_event = lowering->access.site->trigger == TRIGGER_KERNEL;
	s64 count = 0;

	if (is_builtin(body))
		return;
	for_each_child(child, body)
		count += body->kind == NODE_BLOCK && child->kind == NODE_EVALUATE &&
			 is_live(lowering->instance->scope, child);

	struct operand actions =
		ir_offset(builder, ir_load(builder, IR_FRAME_FIELD(actions), 0), MAX(count, 1));

	ir_store(builder, IR_FRAME_FIELD(actions), 0, actions);
	ir_raise_if(builder, IR_BELOW,
		    ir_constant((s64)(is_event ? limits->actions : limits->slow_actions)), actions,
		    "MAXACTION exceeded");
}

void lower_loop_body(struct lowering *lowering, const struct node *loop, const struct node *body,
		     struct ir_block *on_break)
{
	struct instance *instance = lowering->instance, outer = *instance;

	instance->on_break = on_break;
	instance->on_continue = ir_block(&lowering->builder);
	lowering_at(lowering, loop);
	if (!is_builtin(loop) && !loop->in_builtin_macro)
		charge_actions(lowering, body);
	lower_statement(lowering, body);
	ir_place(&lowering->builder, instance->on_continue);
	instance->on_break = outer.on_break;
	instance->on_continue = outer.on_continue;
}

static void lower_for(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	struct ir_block *again = ir_block(builder), *done = ir_block(builder);

	if (node->children[0])
		lower_expression(lowering, node->children[0]);
	ir_place(builder, again);
	if (node->children[1])
		lower_branch(lowering, node->children[1], false, done);
	lower_loop_body(lowering, node, node->children[3], done);
	if (node->children[2])
		lower_expression(lowering, node->children[2]);
	ir_jump(builder, again);
	ir_place(builder, done);
}

static void lower_loop(struct lowering *lowering, const struct node *node)
{
	lowering->loop_depth++;
	if (node->kind == NODE_FOR)
		lower_for(lowering, node);
	else
		lower_foreach(lowering, node);
	if (!--lowering->loop_depth)
		typing_close_loops(lowering);
}

static void lower_if(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	struct ir_block *otherwise = ir_block(builder), *done = ir_block(builder);
	u32 slot_top = builder->slot_top;

	lower_branch(lowering, node->children[0], false, otherwise);
	builder->slot_top = slot_top;
	lower_statement(lowering, node->children[1]);
	if (node->children[2])
		ir_jump(builder, done);
	ir_place(builder, otherwise);
	if (node->children[2]) {
		lower_statement(lowering, node->children[2]);
		ir_place(builder, done);
	}
}

static void lower_try(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	struct ir_block *outer = builder->catch_block, *caught = ir_block(builder),
			*done = ir_block(builder);

	builder->catch_block = caught;
	lower_statement(lowering, node->children[0]);
	builder->catch_block = outer;
	ir_jump(builder, done);
	ir_place(builder, caught);
	if (lowering->compiler->can_abort)
		ir_jump_if(builder, IR_EQUAL, ir_load(builder, IR_FRAME_FIELD(position), 0),
			   ir_constant((s64)POSITION_ABORT), outer);
	ir_store(builder, IR_FRAME_FIELD(position), 0, ir_constant(0));
	if (node->children[1])
		assign_to_name(
			lowering, node->children[1],
			string_value((struct operand){ IR_FRAME, FRAME_MESSAGE(0) }, VALUE_GLOBAL));
	lower_statement(lowering, node->children[2]);
	ir_place(builder, done);
}

void lower_statement(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	const struct instance *instance = lowering->instance;
	u32 slot_top = builder->slot_top;

	if (!lowering_spend(lowering, 1) || !is_reachable(lowering) ||
	    !is_live(instance->scope, node))
		return;
	switch (node->kind) {
	case NODE_BLOCK:
		for_each_child(statement, node)
			lower_statement(lowering, statement);
		break;
	case NODE_EVALUATE:
		lower_expression(lowering, node->children[0]);
		break;
	case NODE_IF:
		lower_if(lowering, node);
		break;
	case NODE_FOR:
	case NODE_FOREACH:
		lower_loop(lowering, node);
		break;
	case NODE_BREAK:
		ir_jump(builder, instance->on_break);
		break;
	case NODE_CONTINUE:
		ir_jump(builder, instance->on_continue);
		break;
	case NODE_NEXT:
		lowering_at(lowering, node);
		ir_jump(builder, instance->on_next);
		break;
	case NODE_RETURN:
		lower_return(lowering, node);
		break;
	case NODE_DELETE:
		lower_delete(lowering, node->children[0]);
		break;
	case NODE_TRY:
		lower_try(lowering, node);
		break;
	default:
		BUG("node %d is not a statement", node->kind);
	}
	builder->slot_top = slot_top;
}
