/*
 * Finds the live statements. An assignment to a local that nothing needs is dead, unless its value
 * has an effect. Later passes skip it, so the context variables in it need not even exist.
 */
#include "sema/builtins.h"

/* Calls that nest deeper than this are taken to be impure. */
enum {
	PURITY_HEIGHT_LIMIT = NESTING_LIMIT
};

/* A statement, with those that it is inside. */
struct nested {
	const struct node *statement;
	const struct nested *outer;
	const struct nested *next_waiting; /* of the assignments to one local */
};

struct marker {
	struct compiler *compiler;
	struct scope *scope;
	struct arena scratch;
	struct map waiting; /* assignments that nothing has needed yet, by their local */
	VEC(const struct variable *) newly_needed;
};

static bool has_no_effect(struct compiler *compiler, struct scope *scope, const struct node *node,
			  bool own_locals, u32 height);

static bool callee_has_no_effect(struct compiler *compiler, const struct callee *callee, u32 height)
{
	if (!callee || height > PURITY_HEIGHT_LIMIT)
		return false;
	vec_for_each(overload, &callee->overloads) {
		struct scope *scope = *overload;

		if (scope->purity == PURITY_UNKNOWN) {
			scope->purity = PURITY_IMPURE; /* for a recursive call to find */
			if (has_no_effect(compiler, scope, scope->function->body, true, height))
				scope->purity = PURITY_PURE;
		}
		if (scope->purity != PURITY_PURE)
			return false;
	}
	return true;
}

static bool is_local(struct compiler *compiler, struct scope *scope, const struct node *node)
{
	return node->kind == NODE_NAME && !find_variable(compiler, scope, node)->global;
}

/* @own_locals: changes to the scope's locals do not count, as for a function seen from outside. */
static bool has_no_effect(struct compiler *compiler, struct scope *scope, const struct node *node,
			  bool own_locals, u32 height)
{
	struct print_call print;
	struct builtin builtin;

	for_each_child(child, node) {
		bool is_target = child == node->children[0] &&
				 (node->kind == NODE_ASSIGN || node->kind == NODE_POSTFIX ||
				  node->kind == NODE_DELETE);
		bool is_bound =
			child->kind == NODE_NAME &&
			(node->kind == NODE_TRY ||
			 (node->kind == NODE_FOREACH && child != node->children[FOREACH_ARRAY]));

		if ((is_target || is_bound) && !(own_locals && is_local(compiler, scope, child)))
			return false;
		if (!has_no_effect(compiler, scope, child, own_locals, height + 1))
			return false;
	}
	if (node->kind == NODE_BINARY)
		return node->op != OP_MATCH && node->op != OP_NOT_MATCH;
	if (node->kind != NODE_CALL)
		return true;
	if (find_print(node, &print))
		return print.to_string;
	if (find_builtin(node, &builtin))
		return !(builtin.flags & BUILTIN_EFFECT) &&
		       (own_locals || !strchr(builtin.signature, 'S'));
	return callee_has_no_effect(compiler, find_callee(compiler, node), height + 1);
}

bool is_pure(struct compiler *compiler, struct scope *scope, const struct node *node)
{
	return has_no_effect(compiler, scope, node, false, 0);
}

bool only_sets_locals(struct compiler *compiler, struct scope *scope, const struct node *statement)
{
	if (statement->kind >= NODE_BLOCK && !is_live(scope, statement))
		return true;
	if (statement->kind != NODE_BLOCK && statement->kind != NODE_IF)
		return has_no_effect(compiler, scope, statement, true, 0);
	for_each_child(child, statement)
		if (!only_sets_locals(compiler, scope, child))
			return false;
	return true;
}

bool is_pure_callee(struct compiler *compiler, const struct callee *callee)
{
	return callee_has_no_effect(compiler, callee, 0);
}

static bool changes_anything(const struct node *node)
{
	for_each_child(child, node)
		if (changes_anything(child))
			return true;
	return node->kind == NODE_ASSIGN || node->kind == NODE_POSTFIX;
}

/*
 * The functions that a built-in alias computes its variables with are taken to be pure. Looking
 * would mean parsing the files of every variable that the script does not use.
 */
static bool can_drop(const struct marker *marker, const struct node *value)
{
	if (is_builtin(value) && !marker->scope->function)
		return !changes_anything(value);
	return is_pure(marker->compiler, marker->scope, value);
}

static void need(struct marker *marker, const struct node *node)
{
	if (node->kind == NODE_NAME) {
		struct variable *variable = find_variable(marker->compiler, marker->scope, node);

		if (!variable->global && !variable->is_needed)
			vec_push_in(&marker->scratch, &marker->newly_needed, variable);
		variable->is_needed = true;
	}
	for_each_child(child, node)
		if (node->kind != NODE_ASSIGN || node->op != OP_NONE ||
		    child != node->children[0] || child->kind != NODE_NAME)
			need(marker, child);
}

static void need_assigned(const struct node *node, struct compiler *compiler, struct scope *scope)
{
	if (node->kind == NODE_ASSIGN && node->children[0]->kind == NODE_NAME)
		find_variable(compiler, scope, node->children[0])->is_needed = true;
	for_each_child(child, node)
		need_assigned(child, compiler, scope);
}

void queue_for_listing(struct compiler *compiler, struct scope *scope)
{
	vec_for_each(statement, &scope->statements)
		need_assigned(*statement, compiler, scope);
	queue_scope(compiler, scope);
}

/* Sets a statement aside if it only assigns a local that nothing has needed yet. */
static bool leave_waiting(struct marker *marker, struct nested *nested)
{
	const struct node *expression = nested->statement->children[0];

	if (expression->kind != NODE_ASSIGN || expression->op == OP_SAMPLE ||
	    !is_local(marker->compiler, marker->scope, expression->children[0]))
		return false;

	struct variable *local =
		find_variable(marker->compiler, marker->scope, expression->children[0]);

	local->is_set_by_script |= !is_builtin(expression);
	if (local->is_needed || !can_drop(marker, expression->children[1]))
		return false;
	nested->next_waiting = map_get_number(&marker->waiting, (uintptr_t)local);
	*map_put_number(&marker->waiting, (uintptr_t)local) = nested;
	return true;
}

/* Works backwards, so that most needs are known before the assignments that meet them. */
static bool mark(struct marker *marker, const struct node *statement, const struct nested *outer)
{
	bool live = statement->kind != NODE_BLOCK && statement->kind != NODE_IF;
	struct nested *nested = arena_new(&marker->scratch, struct nested);

	*nested = (struct nested){ .statement = statement, .outer = outer };
	if (statement->kind == NODE_EVALUATE && !is_live(marker->scope, statement) &&
	    leave_waiting(marker, nested))
		return false;
	for (u32 i = statement->count; i--;) {
		const struct node *child = statement->children[i];

		if (child && child->kind >= NODE_BLOCK) {
			live |= mark(marker, child, nested);
		} else if (child && (live || !can_drop(marker, child))) {
			need(marker, child);
			live = true;
		}
	}
	if (live)
		*map_put_number(&marker->scope->live, (uintptr_t)statement) = marker->scope;
	return live;
}

/* An assignment that turns out to be live makes the statements around it live too. */
static void revive(struct marker *marker, const struct nested *nested)
{
	for (; nested && !is_live(marker->scope, nested->statement); nested = nested->outer) {
		*map_put_number(&marker->scope->live, (uintptr_t)nested->statement) = marker->scope;
		for_each_child(child, nested->statement)
			if (child->kind < NODE_BLOCK)
				need(marker, child);
	}
}

void find_live_statements(struct compiler *compiler, struct scope *scope)
{
	struct marker marker = { .compiler = compiler, .scope = scope };

	marker.waiting.arena = &marker.scratch;
	for (size_t i = scope->statements.count; i--;)
		mark(&marker, scope->statements.items[i], NULL);
	while (marker.newly_needed.count) {
		const struct variable *local =
			marker.newly_needed.items[--marker.newly_needed.count];

		for (const struct nested *assignment =
			     map_get_number(&marker.waiting, (uintptr_t)local);
		     assignment; assignment = assignment->next_waiting)
			revive(&marker, assignment);
	}
	arena_free(&marker.scratch);
}
