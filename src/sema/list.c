/* -l and -L: what a pattern resolves to, and the variables that a handler would have there. */
#include "sema/lower.h"

static bool has_variable(const struct names *variables, const char *line)
{
	vec_for_each(known, variables)
		if (streq(*known, line))
			return true;
	return false;
}

static void add_variable(struct compiler *compiler, struct names *variables, const char *sigil,
			 const char *name, const char *type)
{
	const char *line = arena_printf(compiler->arena, "%s%s:%s", sigil, name, type);

	if (!has_variable(variables, line))
		vec_push_in(compiler->arena, variables, line);
}

/* The locals that the aliases and the provider set, with their types. */
static void list_locals(struct compiler *compiler, const struct derivation *derivation,
			const struct site *site, struct names *variables)
{
	struct resolver *resolver = compiler->options->resolver;
	struct scope *scope = scope_new(compiler);
	struct names names = {};

	if (site->provider->locals)
		site->provider->locals(resolver, site, &names);
	vec_for_each(name, &names) {
		struct site_local local = { .name = *name };

		site->provider->local(resolver, site, &local);
		vec_push_in(compiler->arena, &scope->statements, local_statement(compiler, &local));
	}
	vec_for_each(statement, &derivation->statements)
		vec_push_in(compiler->arena, &scope->statements, *statement);
	queue_for_listing(compiler, scope);
	analyse_queue(compiler);
	vec_for_each(local, &scope->locals)
		if ((*local)->uses & USE_WRITE && !is_internal_name((*local)->name))
			add_variable(compiler, variables, "", (*local)->name,
				     inferred_name(&(*local)->type));
}

static struct operand any_constant(struct access *access UNUSED, enum site_constant constant UNUSED)
{
	return ir_constant(0);
}

static bool any_entry_value(struct access *access UNUSED, struct hidden_variable variable UNUSED,
			    struct operand *value)
{
	*value = ir_constant(0);
	return true;
}

static void list_context(struct compiler *compiler, const struct site *site,
			 struct names *variables)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct ir_builder builder = { .arena = &arena, .image = &compiler->program->image };
	struct error error;
	struct access access = {
		.resolver = compiler->options->resolver,
		.site = site,
		.builder = &builder,
		.error = &error,
		.constant = any_constant,
		.at_entry = any_entry_value,
		.is_brief = true,
	};
	struct names names = {};

	ir_begin_function(&builder, "listing", 0);
	site->provider->variables(&access, VARIABLE_RETURN, &names);
	site->provider->variables(&access, VARIABLE_PARAMETER | VARIABLE_LOCAL, &names);
	vec_for_each(name, &names) {
		AUTO_TEXT struct text type = {};
		struct place place = {};

		access.site = site;

		enum lookup lookup = site->provider->variable(&access, *name, &place);

		if (lookup == LOOKUP_AT_ENTRY) {
			access.site = site->entry;
			lookup = site->provider->variable(&access, *name, &place);
		}
		if (lookup != LOOKUP_FOUND || (place.kind == PLACE_PIECES && !place.pieces->count))
			continue;
		type_describe(place.type, &type);
		add_variable(compiler, variables, "$", *name, text_string(&type));
	}
}

static struct names list_variables(struct compiler *compiler, const struct derivation *derivation,
				   const struct site *site)
{
	struct names variables = {};

	if (derivation->through_alias || site->provider->locals)
		list_locals(compiler, derivation, site, &variables);
	if (site->provider->variables)
		list_context(compiler, site, &variables);
	if (site->string)
		add_variable(compiler, &variables, "$", site->string->name, "string");
	return variables;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct listed_point *)left)->name,
		      ((const struct listed_point *)right)->name);
}

struct listing sema_list(const struct sema_options *options, const struct script *script,
			 bool with_variables)
{
	struct compiler compiler;
	struct listing listing = {};
	CLEANUP(map_free) struct map indexes = {}; /* of the listed points by name, plus one */
	struct derivations derivations = {};

	compiler_init(&compiler, options, script);
	vec_for_each(probe, &script->probes)
		expand_probe(&compiler, *probe, &derivations);
	vec_for_each(derivation, &derivations) {
		vec_for_each(target, &derivation->targets) {
			struct listed_point point = { .name = target->name };
			size_t index = (size_t)map_get(&indexes, point.name);

			if (with_variables)
				point.variables =
					list_variables(&compiler, derivation, target->site);
			if (index) {
				/* A name with several sites offers only what all of them have. */
				vec_retain(line, &listing.points.items[index - 1].variables,
					   has_variable(&point.variables, *line));
				continue;
			}
			vec_push_in(compiler.arena, &listing.points, point);
			*map_put(&indexes, point.name) = (void *)listing.points.count;
		}
	}
	vec_sort(&listing.points, by_name);
	return listing;
}
