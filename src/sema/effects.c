/* Records what each scope does to variables, what it asks of aggregates, and what it calls. */
#include "sema/lower.h"

/* A foreach around the code being walked. */
struct iteration {
	const struct iteration *outer;
	struct variable *array;
};

struct walker {
	struct compiler *compiler;
	struct scope *scope;
	const struct iteration *iteration;
	bool in_own_body, in_try;
	struct map uses; /* of each global: where it is in scope->globals, plus one */
};

static void walk(struct walker *walker, const struct node *node, bool value_used);

void queue_scope(struct compiler *compiler, struct scope *scope)
{
	if (!scope->queued)
		vec_push_in(compiler->arena, &compiler->queue, scope);
	scope->queued = true;
}

/* @target is a NODE_NAME, or a NODE_INDEX or NODE_IN on an array. */
static struct variable *use(struct walker *walker, const struct node *target, unsigned uses)
{
	const struct node *name = target->kind == NODE_NAME ? target : target->children[0];
	struct variable *variable = find_variable(walker->compiler, walker->scope, name);
	struct scope *scope = walker->scope;

	for (u32 i = 1; i < target->count; i++)
		walk(walker, target->children[i], true);
	if (uses & USE_WRITE && !variable->first_write.source)
		variable->first_write = target->span;
	variable->uses |= uses;
	variable->write_count += !!(uses & USE_WRITE);
	if (!variable->global) {
		variable->is_set_by_script |= uses & USE_WRITE && !is_builtin(name);
		variable->is_set_by_probe |= uses & USE_WRITE && walker->in_own_body;
		return variable;
	}
	variable->is_written_by_function |= scope->function && uses & USE_WRITE;
	variable->is_written_in_try |= walker->in_try && uses & USE_WRITE;
	for (const struct iteration *loop = walker->iteration; loop; loop = loop->outer)
		if (loop->array == variable && uses & USE_WRITE)
			report_change_in_foreach(name->span, variable);

	void **index = map_put_number(&walker->uses, (uintptr_t)variable);

	if (!*index) {
		vec_push_in(walker->compiler->arena, &scope->globals,
			    (struct global_use){ variable, 0 });
		*index = (void *)scope->globals.count;
	}
	scope->globals.items[(size_t)*index - 1].uses |= uses;
	return variable;
}

static void call(struct walker *walker, struct callee *callee, struct span span)
{
	struct compiler *compiler = walker->compiler;

	vec_push_in(compiler->arena, &walker->scope->callees, callee);
	vec_for_each(overload, &callee->overloads) {
		queue_scope(compiler, *overload);
		if (walker->in_try)
			vec_push_in(compiler->arena, &compiler->tried, *overload);
	}
	for (const struct iteration *loop = walker->iteration; loop && spend(compiler, span, 1);
	     loop = loop->outer)
		vec_push_in(compiler->arena, &compiler->foreach_calls,
			    (struct foreach_call){ span, callee, loop->array });
}

static bool returns_value(const struct node *node)
{
	if (node->kind == NODE_RETURN)
		return node->count && node->children[0];
	for_each_child(child, node)
		if (child->kind >= NODE_BLOCK && returns_value(child))
			return true;
	return false;
}

bool has_result(const struct function *function)
{
	return function->type || returns_value(function->body);
}

static void expect_result(struct callee *callee, struct span span)
{
	vec_for_each(overload, &callee->overloads)
		callee->has_result = callee->has_result || has_result((*overload)->function);
	if (!callee->has_result)
		semantic_error(span, "the function '%s' returns no value", callee->name);
}

static void keep_for(struct variable *aggregate, enum extractor extractor)
{
	aggregate->storage.shape.extremes |= extractor == EXTRACT_MIN || extractor == EXTRACT_MAX;
	aggregate->storage.shape.squares |= extractor == EXTRACT_VARIANCE;
}

static void keep_histogram(struct variable *aggregate, const struct node *node, enum histogram kind)
{
	struct stats_shape *shape = &aggregate->storage.shape, wanted = *shape;

	wanted.histogram = kind;
	wanted.bucket_count = LOG_BUCKETS;
	if (kind == HISTOGRAM_LINEAR) {
		s64 high = node->children[2]->number;

		wanted.low = node->children[1]->number;
		wanted.step = node->children[3]->number;
		if (wanted.step <= 0 || high < wanted.low ||
		    ((u64)high - wanted.low) / wanted.step > BUCKET_LIMIT) {
			semantic_error(
				node->span,
				"a linear histogram needs start <= stop, a positive interval "
				"and at most %d buckets",
				BUCKET_LIMIT);
			return;
		}
		wanted.bucket_count = ((u64)high - wanted.low) / wanted.step + 3;
	}
	if (shape->histogram && memcmp(shape, &wanted, sizeof(wanted)) != 0) {
		semantic_error(node->span, "'%s' has two different histograms", aggregate->name);
		diag_note(aggregate->histogram, "the other is");
	}
	*shape = wanted;
	aggregate->histogram = node->span;
}

static void walk_builtin(struct walker *walker, const struct node *node,
			 const struct builtin *builtin)
{
	const char *letter = builtin->signature;

	walker->scope->reads_match |= builtin->lower == lower_match_state;
	walker->compiler->reads_match |= walker->scope->reads_match;
	walker->compiler->can_abort |= builtin->lower == lower_abort;
	walker->compiler->takes_stacks |= builtin->lower == lower_stack_text ||
					  (builtin->lower == lower_routine &&
					   routines[builtin->detail].flags & ROUTINE_STACKS);
	if (builtin->lower == lower_probe_write)
		return;
	for_each_child(argument, node) {
		letter += strspn(letter, "fco|");
		if (*letter == 'S')
			use(walker, argument, USE_CHANGE);
		else if (*letter != 'a')
			walk(walker, argument, true);
		else if (is_operator_for(node, 'h'))
			keep_histogram(use(walker, argument, USE_READ), node, builtin->detail);
		else
			keep_for(use(walker, argument, USE_READ), builtin->detail);
		letter++;
	}
}

static void walk_assignment(struct walker *walker, const struct node *node, bool value_used)
{
	bool adds = node->op == OP_ADD || node->op == OP_SUBTRACT;
	unsigned uses = value_used ? USE_CHANGE | USE_READ : adds ? USE_ADD : USE_CHANGE;

	if (node->op == OP_NONE || node->op == OP_SAMPLE)
		uses = node->op == OP_NONE ? USE_OVERWRITE : USE_ADD;
	if (node->kind == NODE_ASSIGN)
		walk(walker, node->children[1], true);
	use(walker, node->children[0], uses);
}

static void note_sort(struct walker *walker, struct variable *array, const struct node *foreach)
{
	if (foreach->text)
		keep_for(array, foreach_extractor(foreach));
	vec_for_each(sort, &array->sorts)
		if (*sort == foreach)
			return;
	vec_push_in(walker->compiler->arena, &array->sorts, foreach);
}

static void walk_foreach(struct walker *walker, const struct node *node)
{
	const struct node *source = node->children[FOREACH_ARRAY];
	struct iteration iteration = { walker->iteration, NULL };

	if (source->kind == NODE_AT) {
		walk(walker, source, true);
		source = source->children[0];
	}
	iteration.array = use(walker, source, node->number ? USE_READ | USE_SORT : USE_READ);
	if (node->number)
		note_sort(walker, iteration.array, node);
	if (node->children[FOREACH_LIMIT])
		walk(walker, node->children[FOREACH_LIMIT], true);
	for (u32 i = FOREACH_VALUE; i < node->count; i++)
		if (node->children[i] && i != FOREACH_LIMIT && i != FOREACH_BODY)
			use(walker, node->children[i], USE_OVERWRITE);
	walker->iteration = &iteration;
	for (const struct iteration *loop = iteration.outer; loop; loop = loop->outer)
		if (loop->array == iteration.array)
			walker->iteration = iteration.outer;
	walk(walker, node->children[FOREACH_BODY], false);
	walker->iteration = iteration.outer;
}

static void walk_try(struct walker *walker, const struct node *node)
{
	bool in_try = walker->in_try;

	walker->in_try = true;
	walk(walker, node->children[0], false);
	walker->in_try = in_try;
	if (node->children[1])
		use(walker, node->children[1], USE_OVERWRITE);
	walk(walker, node->children[2], false);
}

/* In the statement `done && exit()`, the call's value goes nowhere. */
static bool uses_value_of(const struct node *parent, const struct node *child, bool value_used)
{
	bool is_logical = parent->kind == NODE_BINARY &&
			  (parent->op == OP_LOGICAL_AND || parent->op == OP_LOGICAL_OR);

	if (parent->kind == NODE_FOR)
		return child == parent->children[1];
	if ((is_logical || parent->kind == NODE_TERNARY) && child->kind == NODE_CALL)
		return value_used || child == parent->children[0];
	return parent->kind != NODE_EVALUATE;
}

static void walk(struct walker *walker, const struct node *node, bool value_used)
{
	struct print_call print;
	struct builtin builtin;

	if (node->kind >= NODE_BLOCK && !is_live(walker->scope, node))
		return;
	if (node->kind == NODE_NAME || node->kind == NODE_IN ||
	    find_array(walker->compiler, walker->scope, node)) {
		use(walker, node, USE_READ);
	} else if (node->kind == NODE_ASSIGN || node->kind == NODE_POSTFIX) {
		walk_assignment(walker, node, value_used);
	} else if (node->kind == NODE_DELETE) {
		use(walker, node->children[0], USE_CHANGE | USE_DELETE);
	} else if (node->kind == NODE_TRY) {
		walk_try(walker, node);
	} else if (node->kind == NODE_FOREACH) {
		walk_foreach(walker, node);
	} else if (find_builtin(node, &builtin)) {
		walk_builtin(walker, node, &builtin);
	} else {
		struct callee *callee = NULL;

		if (node->kind == NODE_CALL)
			callee = find_print(node, &print) ? print_helper(walker->compiler, node) :
							    find_callee(walker->compiler, node);
		if (callee)
			call(walker, callee, node->span);
		if (callee && value_used)
			expect_result(callee, node->span);
		for_each_child(child, node)
			walk(walker, child, uses_value_of(node, child, value_used));
	}
}

void find_effects(struct compiler *compiler, struct scope *scope)
{
	struct walker walker = { .compiler = compiler, .scope = scope };

	vec_for_each(statement, &scope->statements) {
		walker.in_own_body = *statement == scope->own_body;
		walk(&walker, *statement, false);
	}
	map_free(&walker.uses);
}
