/* Lists the library's functions and aliases. Their types are checked on the way. */
#include "sema/compiler.h"

static void import_library(struct compiler *compiler, const struct sema_options *options,
			   const struct script *script)
{
	const struct script *tapset;

	compiler_init(compiler, options, script);
	while ((tapset = library_next_of_all(options->environment->library)))
		import_script(compiler, tapset);
}

static const char *signature_of(struct compiler *compiler, struct scope *scope)
{
	const struct function *function = scope->function;
	AUTO_TEXT struct text text = {};

	for (size_t i = 0; i < function->parameters.count; i++)
		text_printf(&text, "%s%s:%s", i ? ", " : "", function->parameters.items[i].name,
			    inferred_name(&scope->locals.items[i]->type));
	return arena_printf(compiler->arena, "%s:%s (%s)", function->name,
			    has_result(function) ? inferred_name(&scope->result) : "unknown",
			    text_string(&text));
}

struct names sema_list_functions(const struct sema_options *options, const struct script *script)
{
	struct compiler compiler;
	struct names lines = {};

	import_library(&compiler, options, script);
	map_for_each(entry, &compiler.functions)
		vec_for_each(function, &((struct definitions *)entry->value)->all)
			queue_scope(&compiler, function_scope(&compiler, *function));
	analyse_queue(&compiler);
	vec_for_each(scope, &compiler.queue)
		if (!(*scope)->function->is_private && !is_internal_name((*scope)->function->name))
			vec_push_in(compiler.arena, &lines, signature_of(&compiler, *scope));
	names_sort(&lines);
	return lines;
}

static void check_alias(struct compiler *compiler, const struct probe *alias)
{
	struct scope *scope = scope_new(compiler);

	if (alias->body)
		vec_push_in(compiler->arena, &scope->statements, alias->body);
	if (alias->epilogue)
		vec_push_in(compiler->arena, &scope->statements, alias->epilogue);
	queue_for_listing(compiler, scope);
}

static const char *definition_of(struct compiler *compiler, const struct probe *alias,
				 const struct point *name)
{
	AUTO_TEXT struct text text = {};

	point_print(name, &text);
	vec_for_each(point, &alias->points) {
		text_add_string(&text, point != alias->points.items ? ", " :
				       alias->body		    ? " = " :
								      " += ");
		point_print(point, &text);
	}
	return arena_strdup(compiler->arena, text_string(&text));
}

struct names sema_list_aliases(const struct sema_options *options, const struct script *script)
{
	struct compiler compiler;
	struct names lines = {};

	import_library(&compiler, options, script);
	map_for_each(entry, &compiler.aliases) {
		vec_for_each(item, &((struct definitions *)entry->value)->all) {
			const struct probe *alias = *item;

			check_alias(&compiler, alias);
			vec_for_each(name, &alias->names)
				if (streq(name->components.items[0].name, entry->name) &&
				    !is_internal_name(entry->name))
					vec_push_in(compiler.arena, &lines,
						    definition_of(&compiler, alias, name));
		}
	}
	analyse_queue(&compiler);
	names_sort(&lines);
	return lines;
}
