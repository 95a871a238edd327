/*
 * Many handlers begin with a test such as `pid() == target()`, which most events fail. It is made
 * ahead of the aliases' code, so those events never pay for variables such as `argstr`.
 */
#include "sema/lower.h"

static bool is_plain_call(struct compiler *compiler, const struct node *call, bool lasting)
{
	int function = declaration_find(tapset_functions, call->text);

	return function >= 0 &&
	       tapset_functions[function].flags & (lasting ? FUNCTION_LASTING : FUNCTION_PLAIN) &&
	       is_builtin(find_callee(compiler, call)->overloads.items[0]->function->body);
}

static bool is_plain(struct lowering *lowering, const struct node *node, bool lasting)
{
	struct compiler *compiler = lowering->compiler;
	struct scope *scope = lowering->unit->scope;

	for_each_child(child, node)
		if (!is_plain(lowering, child, lasting))
			return false;
	switch (node->kind) {
	case NODE_NUMBER:
	case NODE_STRING:
	case NODE_UNARY:
	case NODE_IN:
		return true;
	case NODE_NAME:
		return !lasting && find_variable(compiler, scope, node)->global;
	case NODE_INDEX:
		return find_array(compiler, scope, node);
	case NODE_BINARY:
		return node->op >= OP_EQUAL && node->op <= OP_LOGICAL_OR;
	case NODE_CALL:
		return is_plain_call(compiler, node, lasting);
	default:
		return false;
	}
}

/* Leaves the handler if the first terms of @test rule out @truth. True if it tested them all. */
static bool require(struct lowering *lowering, const struct node *test, bool truth, bool lasting)
{
	if (test->kind == NODE_UNARY && test->op == OP_NOT)
		return require(lowering, test->children[0], !truth, lasting);
	if (test->kind == NODE_BINARY && test->op == (truth ? OP_LOGICAL_AND : OP_LOGICAL_OR))
		return require(lowering, test->children[0], truth, lasting) &&
		       require(lowering, test->children[1], truth, lasting);
	if (!is_plain(lowering, test, lasting))
		return false;

	u32 slot_top = lowering->builder.slot_top;

	lower_branch(lowering, test, !truth, lowering->leave);
	lowering->builder.slot_top = slot_top;
	*map_put_number(&lowering->tested[truth], (uintptr_t)test) = lowering;
	return true;
}

/* The first live statement, inside any blocks. Clears *@is_alone if there are others. */
static const struct node *first_statement(const struct scope *scope, const struct node *node,
					  bool *is_alone)
{
	const struct node *first = NULL;

	if (node->kind != NODE_BLOCK)
		return node;
	for_each_child(child, node) {
		if (is_live(scope, child)) {
			*is_alone &= !first;
			first = first ?: child;
		}
	}
	return first ? first_statement(scope, first, is_alone) : node;
}

static bool has_effect_at_entry(struct compiler *compiler, struct scope *scope,
				const struct node *node)
{
	if (node->kind >= NODE_BLOCK && !is_live(scope, node))
		return false;
	if (node->kind == NODE_AT && streq(node->text, "entry"))
		return !is_pure(compiler, scope, node);
	for_each_child(child, node)
		if (has_effect_at_entry(compiler, scope, child))
			return true;
	return false;
}

/* Whether an event that fails the script's own test would have done nothing before it. */
static bool can_test_early(struct lowering *lowering, bool lasting)
{
	struct scope *scope = lowering->unit->scope;
	bool is_before = true;

	vec_for_each(statement, &scope->statements) {
		is_before &= *statement != scope->own_body;
		if (is_before && !only_sets_locals(lowering->compiler, scope, *statement))
			return false;
		if (lasting && has_effect_at_entry(lowering->compiler, scope, *statement))
			return false;
	}
	return !is_before;
}

void lower_early_tests(struct lowering *lowering, bool lasting)
{
	const struct scope *scope = lowering->unit->scope;

	/* -t counts a hit for every event. */
	if (lowering->access.site->trigger != TRIGGER_KERNEL ||
	    lowering->compiler->program->is_timed || !can_test_early(lowering, lasting))
		return;

	bool is_alone = *vec_last(&scope->statements) == scope->own_body, unused = true;
	const struct node *first = first_statement(scope, scope->own_body, &is_alone);

	if (first->kind != NODE_IF)
		return;
	if (first_statement(scope, first->children[1], &unused)->kind == NODE_NEXT)
		require(lowering, first->children[0], false, lasting);
	else if (is_alone && !first->children[2])
		require(lowering, first->children[0], true, lasting);
}
