/*
 * The graph of calls between functions: what a scope can reach, and which functions are recursive.
 */
#include "sema/compiler.h"

static void visit(struct compiler *compiler, struct scopes *found, struct scope *scope)
{
	if (scope->visit != compiler->visits)
		vec_push(found, scope);
	scope->visit = compiler->visits;
}

struct scopes reachable_scopes(struct compiler *compiler, struct scope *const *roots, size_t count)
{
	struct scopes found = {};

	compiler->visits++;
	for (size_t i = 0; i < count; i++)
		visit(compiler, &found, roots[i]);
	for (size_t i = 0; i < found.count && !compiler->is_too_large; i++) {
		const struct scope *scope = found.items[i];

		vec_for_each(callee, &scope->callees)
			vec_for_each(overload, &(*callee)->overloads)
				visit(compiler, &found, *overload);
	}
	return found;
}

struct scopes paid_reachable_scopes(struct compiler *compiler, struct scope *const *roots,
				    size_t count, struct span span)
{
	struct scopes found = reachable_scopes(compiler, roots, count);

	vec_for_each(scope, &found)
		spend(compiler, span, 1 + (*scope)->callees.count + (*scope)->globals.count);
	return found;
}

/* A callee on the path of the search, and how far its calls have been followed. */
struct step {
	struct callee *callee;
	size_t overload, call;
	u32 number;
};

static struct callee *next_call(struct step *step)
{
	for (; step->overload < step->callee->overloads.count; step->overload++, step->call = 0) {
		const struct scope *scope = step->callee->overloads.items[step->overload];

		if (step->call < scope->callees.count)
			return scope->callees.items[step->call++];
	}
	return NULL;
}

/* Tarjan's search for strongly connected components. Calls may nest too deeply for the C stack. */
static void find_cycles(struct callee *root)
{
	AUTO_VEC VEC(struct step) path = {};
	AUTO_VEC VEC(struct callee *) open = {};
	u32 numbered = root->lowlink = 1;

	vec_push(&open, root);
	vec_push(&path, (struct step){ .callee = root, .number = numbered });
	while (path.count) {
		struct step *step = vec_last(&path);
		struct callee *next = next_call(step);

		if (next && !next->lowlink) {
			next->lowlink = ++numbered;
			vec_push(&open, next);
			vec_push(&path, (struct step){ .callee = next, .number = numbered });
			continue;
		}
		if (!next) {
			next = step->callee;
			while (next->lowlink == step->number && !next->is_classified)
				open.items[--open.count]->is_classified = true;
			path.count--;
		}

		/* A callee whose component is not complete leads back to a function on the path. */
		if (path.count && !next->is_classified) {
			struct callee *caller = vec_last(&path)->callee;

			caller->lowlink = MIN(caller->lowlink, next->lowlink);
			caller->is_recursive = next->is_recursive = true;
		}
	}
}

bool is_recursive(struct callee *callee)
{
	if (!callee->is_classified)
		find_cycles(callee);
	return callee->is_recursive;
}

void follow_tried_calls(struct compiler *compiler)
{
	AUTO_VEC struct scopes found =
		reachable_scopes(compiler, compiler->tried.items, compiler->tried.count);

	vec_for_each(scope, &found)
		vec_for_each(global, &(*scope)->globals)
			global->variable->is_written_in_try |= global->uses & USE_WRITE;
}

void report_change_in_foreach(struct span span, const struct variable *array)
{
	semantic_error(span, "the array '%s' is modified during foreach iteration", array->name);
}

void check_foreach_calls(struct compiler *compiler)
{
	vec_for_each(call, &compiler->foreach_calls) {
		const struct scopes *overloads = &call->callee->overloads;

		if (!call->array->is_written_by_function)
			continue;

		AUTO_VEC struct scopes found = paid_reachable_scopes(compiler, overloads->items,
								     overloads->count, call->span);

		vec_for_each(scope, &found)
			vec_for_each(global, &(*scope)->globals)
				if (global->variable == call->array && global->uses & USE_WRITE)
					report_change_in_foreach(call->span, call->array);
	}
}
