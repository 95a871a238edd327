/* Records what each scope does to variables, what it asks of aggregates, and what it calls. */
#include "sema/lower.h"

/* Each key is compared with all of them. */
enum {
	MOST_TID_LOCALS = 16
};

/* A foreach around the code being walked. */
struct iteration {
	const struct iteration *outer;
	struct variable *array;
};

/* A key that is tid(), unless the rest of the scope gives its local another value. */
struct local_key {
	const struct variable *local;
	size_t use; /* in scope->globals */
	u32 bit;
};

struct walker {
	struct compiler *compiler;
	struct scope *scope;
	const struct iteration *iteration;
	bool in_own_body, in_try;
	struct map uses; /* of each global: where it is in scope->globals, plus one */
	VEC(const struct variable *) tid_locals; /* that every path to here has set to tid() */
	VEC(struct local_key) local_keys;
};

static void walk(struct walker *walker, const struct node *node, bool value_used);
static void walk_statement(struct walker *walker, const struct node *node);

void queue_scope(struct compiler *compiler, struct scope *scope)
{
	if (!scope->queued)
		vec_push_in(compiler->arena, &compiler->queue, scope);
	scope->queued = true;
}

static bool is_tid(struct compiler *compiler, const struct node *node)
{
	const struct callee *callee =
		node->kind == NODE_CALL && streq(node->text, tapset_functions[FUNCTION_TID].name) ?
			find_callee(compiler, node) :
			NULL;

	return callee && is_builtin(callee->overloads.items[0]->function->body);
}

static const struct variable *find_tid_local(struct walker *walker, const struct node *node)
{
	if (node->kind == NODE_NAME)
		vec_for_each(local, &walker->tid_locals)
			if (streq((*local)->name, node->text))
				return *local;
	return NULL;
}

/* A bit for each key of the element @target that is tid(). @use is its index in scope->globals. */
static u32 thread_keys_of(struct walker *walker, const struct node *target, size_t use)
{
	u32 keys = 0;

	for (u32 i = 1; i < target->count && i <= KEY_LIMIT; i++) {
		const struct node *key = target->children[i];
		const struct variable *local = find_tid_local(walker, key);

		if (key->kind == NODE_WILDCARD)
			return 0;
		if (local)
			vec_push(&walker->local_keys,
				 (struct local_key){ local, use, 1U << i >> 1 });
		if (local || is_tid(walker->compiler, key))
			keys |= 1U << i >> 1;
	}
	return keys;
}

/* Notes a statement such as `t = tid()`. */
static void note_tid_local(struct walker *walker, const struct node *expression)
{
	if (expression->kind != NODE_ASSIGN || expression->op != OP_NONE ||
	    expression->children[0]->kind != NODE_NAME ||
	    !is_tid(walker->compiler, expression->children[1]))
		return;

	struct variable *variable =
		find_variable(walker->compiler, walker->scope, expression->children[0]);

	if (variable->global)
		return;
	variable->tid_write_count++;
	if (walker->tid_locals.count < MOST_TID_LOCALS)
		vec_push(&walker->tid_locals, variable);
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
			    (struct global_use){ variable, 0, ~0U });
		*index = (void *)scope->globals.count;
	}

	size_t at = (size_t)*index - 1;

	scope->globals.items[at].uses |= uses;
	scope->globals.items[at].thread_keys &= thread_keys_of(walker, target, at);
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
	struct stats_shape *shape = &aggregate->storage.shape;

	if (extractor == EXTRACT_MIN || extractor == EXTRACT_MAX || extractor == EXTRACT_PERCENTILE)
		shape->extremes = true;
	else if (extractor != EXTRACT_COUNT)
		shape->sum = true;
	if (extractor == EXTRACT_PERCENTILE)
		shape->percentiles = RANK_COUNTERS;
	shape->squares |= extractor == EXTRACT_VARIANCE;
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
	use(walker, source->kind == NODE_NAME ? source : source->children[0],
	    USE_READ); /* all of it */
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

static void walk_by_kind(struct walker *walker, const struct node *node, bool value_used)
{
	struct print_call print;
	struct builtin builtin;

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
		for_each_child(child, node) {
			if (node->kind == NODE_BLOCK)
				walk_statement(walker, child);
			else
				walk(walker, child, uses_value_of(node, child, value_used));
		}
	}
}

/* For one that has run whenever the code after it does. */
static void walk_statement(struct walker *walker, const struct node *node)
{
	if (!is_live(walker->scope, node))
		return;
	walk_by_kind(walker, node, false);
	if (node->kind == NODE_EVALUATE)
		note_tid_local(walker, node->children[0]);
}

static void walk(struct walker *walker, const struct node *node, bool value_used)
{
	size_t tid_locals = walker->tid_locals.count;

	if (node->kind >= NODE_BLOCK)
		walk_statement(walker, node);
	else
		walk_by_kind(walker, node, value_used);
	walker->tid_locals.count = tid_locals;
}

void find_effects(struct compiler *compiler, struct scope *scope)
{
	struct walker walker = { .compiler = compiler, .scope = scope };

	vec_for_each(statement, &scope->statements) {
		walker.in_own_body = *statement == scope->own_body;
		walk_statement(&walker, *statement);
	}
	vec_for_each(key, &walker.local_keys)
		if (key->local->tid_write_count < key->local->write_count)
			scope->globals.items[key->use].thread_keys &= ~key->bit;
	vec_free(&walker.tid_locals);
	vec_free(&walker.local_keys);
	map_free(&walker.uses);
}
