/* What a name means at a place in a script. Library files are imported as their names are met. */
#include "sema/builtins.h"
#include "sema/refusals.h"

enum {
	MOST_OFFERED = 500000,
	BUILTIN_NAMES = 1000, /* roughly */
};

bool can_advise(struct compiler *compiler, size_t names)
{
	bool can = compiler->offered < MOST_OFFERED;

	compiler->offered += names;
	return can;
}

static struct definitions *definitions_in(struct compiler *compiler, struct map *map,
					  const char *name)
{
	void **slot = map_put(map, name);

	if (!*slot)
		*slot = arena_new(compiler->arena, struct definitions);
	return *slot;
}

static void import_global(struct compiler *compiler, const struct global *global)
{
	struct definitions *known = definitions_in(compiler, &compiler->globals, global->name);
	struct variable *variable = arena_new(compiler->arena, struct variable);
	const struct source *source = global->span.source;

	vec_for_each(item, &known->all) {
		const struct global *other = ((const struct variable *)*item)->global;

		if (other->span.source == source ||
		    (!other->is_private && !global->is_private &&
		     other->span.source->builtin == source->builtin)) {
			semantic_error(global->span, "global '%s' is declared twice", global->name);
			diag_note(other->span, "it is also declared");
			return;
		}
	}
	variable->name = global->name;
	variable->span = global->span;
	variable->global = global;
	variable->key_count = global->initial ? 0 : -1;
	variable->keys = arena_array(compiler->arena, struct inference, KEY_LIMIT);
	if (global->initial) {
		variable->type.type =
			global->initial->kind == NODE_STRING ? TYPE_STRING : TYPE_LONG;
		variable->type.reason = global->initial->span;
	}
	vec_push_in(compiler->arena, &known->all, variable);
	vec_push_in(compiler->arena, &compiler->global_list, variable);
}

u64 hash_component(u64 hash, const struct component *component)
{
	hash = hash_number(hash_string(hash, component->name), component->type);
	return component->type == TYPE_STRING ? hash_string(hash, component->string) :
						hash_number(hash, component->number);
}

static void index_alias(struct compiler *compiler, const struct probe *alias,
			const struct point *name)
{
	u64 hash = 0;

	vec_for_each(component, &name->components)
		hash = hash_component(hash, component);

	void **slot = map_put_number(&compiler->alias_names, hash);

	if (!*slot)
		*slot = arena_new(compiler->arena, struct alias_matches);
	vec_push_in(compiler->arena, (struct alias_matches *)*slot,
		    (struct alias_match){ alias, name, name->components.count });
}

static void import_alias(struct compiler *compiler, const struct probe *alias)
{
	vec_for_each(name, &alias->names) {
		struct definitions *known = definitions_in(compiler, &compiler->aliases,
							   name->components.items[0].name);

		if (!known->all.count || *vec_last(&known->all) != alias)
			vec_push_in(compiler->arena, &known->all, alias);
		index_alias(compiler, alias, name);
	}
}

void import_script(struct compiler *compiler, const struct script *script)
{
	if (script->embedded.count)
		translate_embedded(compiler, script);
	vec_for_each(global, &script->globals)
		import_global(compiler, *global);
	vec_for_each(function, &script->functions)
		vec_push_in(compiler->arena,
			    &definitions_in(compiler, &compiler->functions, (*function)->name)->all,
			    *function);
	vec_for_each(alias, &script->aliases)
		import_alias(compiler, *alias);
	vec_for_each(probe, &script->probes)
		vec_push_in(compiler->arena, &compiler->probes, *probe);
}

void import_definitions(struct compiler *compiler, enum definition_kind kind, const char *name)
{
	const struct script *script;

	while ((script = library_next(compiler->options->environment->library, kind, name)))
		import_script(compiler, script);
}

void compiler_init(struct compiler *compiler, const struct sema_options *options,
		   const struct script *script)
{
	struct arena *arena = options->environment->arena;
	struct map empty = { .arena = arena };
	struct source site_source = { "<provider>", "", 0, true,
				      options->environment->diagnostics };

	*compiler = (struct compiler){
		.options = options,
		.arena = arena,
		.diagnostics = options->environment->diagnostics,
		.program = arena_new(arena, struct program),
		.script_source = script->source,
		.site_source = arena_copy(arena, &site_source, sizeof(site_source)),
	};
	compiler->globals = compiler->functions = compiler->aliases = empty;
	compiler->function_scopes = compiler->callees = compiler->calls = empty;
	compiler->formats = compiler->regexes = compiler->alias_names = compiler->lookups = empty;
	image_init(&compiler->program->image, arena, options->limits.string_size);
	import_script(compiler, script);
}

static bool is_visible(struct span definition, bool is_private, const struct source *from)
{
	if (!from)
		return definition.source->builtin;
	if (is_private)
		return definition.source == from;
	return definition.source->builtin || !from->builtin;
}

struct variable *find_global(struct compiler *compiler, const char *name, const struct source *from)
{
	struct variable *found = NULL;

	if (from == compiler->report_source)
		from = compiler->script_source;
	for (int attempt = 0; attempt < 2 && !found; attempt++) {
		if (attempt)
			import_definitions(compiler, DEFINES_GLOBAL, name);

		const struct definitions *known = map_get(&compiler->globals, name);

		for (size_t i = 0; known && i < known->all.count; i++) {
			struct variable *variable = (struct variable *)known->all.items[i];

			if (is_visible(variable->span, variable->global->is_private, from) &&
			    (!found || variable->span.source == from))
				found = variable;
		}
	}
	return found;
}

struct scope *scope_new(struct compiler *compiler)
{
	struct scope *scope = arena_new(compiler->arena, struct scope);

	scope->names.arena = scope->live.arena = compiler->arena;
	return scope;
}

static struct variable *add_local(struct compiler *compiler, struct scope *scope, const char *name,
				  struct span span)
{
	struct variable *local = arena_new(compiler->arena, struct variable);

	local->name = name;
	local->span = span;
	local->index = scope->locals.count;
	*map_put(&scope->names, name) = local;
	vec_push_in(compiler->arena, &scope->locals, local);
	return local;
}

struct variable *find_variable(struct compiler *compiler, struct scope *scope,
			       const struct node *node)
{
	const struct node *name = node->kind == NODE_NAME ? node : node->children[0];
	struct variable *local = map_get(&scope->names, name->text);

	if (local && local->is_parameter)
		return local;
	return find_global(compiler, name->text, name->span.source) ?:
		       local					    ?:
		       add_local(compiler, scope, name->text, name->span);
}

struct variable *find_array(struct compiler *compiler, struct scope *scope,
			    const struct node *index)
{
	if (index->kind != NODE_INDEX || index->children[0]->kind != NODE_NAME)
		return NULL;

	struct variable *variable = find_variable(compiler, scope, index->children[0]);

	return variable->global ? variable : NULL;
}

struct scope *function_scope(struct compiler *compiler, const struct function *function)
{
	void **slot = map_put_number(&compiler->function_scopes, (uintptr_t)function);

	if (*slot)
		return *slot;

	struct scope *scope = *slot = scope_new(compiler);

	scope->function = function;
	scope->result = (struct inference){ .type = function->type, .reason = function->span };
	vec_push_in(compiler->arena, &scope->statements, function->body);
	vec_for_each(parameter, &function->parameters) {
		if (map_get(&scope->names, parameter->name))
			semantic_error(parameter->span, "there are two parameters called '%s'",
				       parameter->name);

		struct variable *local =
			add_local(compiler, scope, parameter->name, parameter->span);

		local->is_parameter = true;
		local->type =
			(struct inference){ .type = parameter->type, .reason = parameter->span };
	}
	return scope;
}

static bool contains_next(const struct node *node)
{
	for_each_child(child, node)
		if (child->kind >= NODE_BLOCK && contains_next(child))
			return true;
	return node->kind == NODE_NEXT;
}

/* A built-in with a priority above 1 is a default, which a script may replace for the library. */
static bool is_replaceable(const struct definitions *known)
{
	for (size_t i = 0; known && i < known->all.count; i++) {
		const struct function *function = known->all.items[i];

		if (function->span.source->builtin && function->priority > 1)
			return true;
	}
	return false;
}

/* Compares pointers into one list of definitions, whose order breaks ties. */
static int by_priority(const void *left, const void *right)
{
	const void *const *a = *(const void *const *const *)left;
	const void *const *b = *(const void *const *const *)right;
	const struct function *one = *a, *other = *b;

	if (one->priority != other->priority)
		return one->priority < other->priority ? -1 : 1;
	return (a > b) - (a < b);
}

/* The overloads in order of priority, up to the first that has no `next`. */
static struct callee *gather_overloads(struct compiler *compiler, const char *name, u32 count,
				       const struct source *from)
{
	import_definitions(compiler, DEFINES_FUNCTION, name);

	const struct definitions *known = map_get(&compiler->functions, name);
	struct callee callee = { .name = name };
	bool is_open = is_replaceable(known);
	AUTO_VEC VEC(const void **) fitting = {};
	u64 hash = 0;

	for (size_t i = 0; known && i < known->all.count; i++) {
		const struct function *function = known->all.items[i];

		if (function->parameters.count == count &&
		    (is_open || is_visible(function->span, function->is_private, from)))
			vec_push(&fitting, &known->all.items[i]);
	}
	vec_sort(&fitting, by_priority);
	vec_for_each(function, &fitting)
		vec_push_in(compiler->arena, &callee.overloads,
			    function_scope(compiler, **function));
	for (size_t i = 0; i < callee.overloads.count; i++) {
		hash = hash_number(hash, (uintptr_t)callee.overloads.items[i]);
		if (!contains_next(callee.overloads.items[i]->function->body))
			callee.overloads.count = i + 1;
	}
	if (!callee.overloads.count)
		return NULL;

	void **slot = map_put_number(&compiler->callees, hash);

	if (!*slot)
		*slot = arena_copy(compiler->arena, &callee, sizeof(callee));
	return *slot;
}

static struct callee *look_up(struct compiler *compiler, const char *name, u32 count,
			      const struct source *from)
{
	u64 key = hash_string(hash_number((uintptr_t)from, count), name);
	struct callee *callee = map_get_number(&compiler->lookups, key);

	if (!callee) {
		callee = gather_overloads(compiler, name, count, from);
		*map_put_number(&compiler->lookups, key) = callee;
	}
	return callee;
}

static void offer_functions(struct compiler *compiler, const struct node *call, struct near *near)
{
	map_for_each(entry, &compiler->functions) {
		const struct function *function =
			((struct definitions *)entry->value)->all.items[0];

		if (is_visible(function->span, function->is_private, call->span.source))
			near_offer(near, entry->name);
	}
	library_offer(compiler->options->environment->library, DEFINES_FUNCTION, near);
	offer_builtins(NODE_CALL, near);
}

static void report_unknown_function(struct compiler *compiler, const struct node *call)
{
	const struct definitions *known = map_get(&compiler->functions, call->text);
	struct near near = { .wanted = call->text };

	for (size_t i = 0; known && i < known->all.count; i++) {
		const struct function *function = known->all.items[i];

		if (is_visible(function->span, function->is_private, call->span.source)) {
			semantic_error(call->span, "function '%s' takes %zu argument%s, not %u",
				       call->text, function->parameters.count,
				       function->parameters.count == 1 ? "" : "s", call->count);
			return;
		}
	}
	if (refusal_of_function(call->text)) {
		semantic_error(call->span, "%s() is refused: %s", call->text,
			       refusal_of_function(call->text));
		return;
	}
	if (can_advise(compiler, compiler->functions.count + BUILTIN_NAMES))
		offer_functions(compiler, call, &near);
	semantic_error(call->span, "unresolved function '%s'%s", call->text, near_advice(&near));
}

struct callee *find_callee(struct compiler *compiler, const struct node *call)
{
	struct callee *callee = map_get_number(&compiler->calls, (uintptr_t)call);

	if (callee)
		return callee;
	callee = look_up(compiler, call->text, call->count, call->span.source);

	/* Later passes visit every overload at each call. */
	if (callee &&
	    !spend(compiler, call->span, (callee->overloads.count - 1) * (1 + call->count)))
		return NULL;
	if (callee)
		*map_put_number(&compiler->calls, (uintptr_t)call) = callee;
	else
		report_unknown_function(compiler, call);
	return callee;
}

struct callee *find_tapset_function(struct compiler *compiler, enum tapset_function function)
{
	return look_up(compiler, tapset_functions[function].name, tapset_functions[function].detail,
		       NULL);
}
