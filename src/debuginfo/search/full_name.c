#include "debuginfo/search/full_name.h"

#include "debuginfo/name/demangle.h"
#include "debuginfo/name/function_name.h"

const char *full_name_of_symbol(struct object *object, const char *name)
{
	void **known = map_put_number(object_map(object, "full names"), (uintptr_t)name);

	if (!*known) {
		AUTO_FREE char *stem = xasprintf("%.*s", (int)symbol_stem_length(name), name);
		AUTO_TEXT struct text text = {};

		symbol_add_demangled(&text, stem);
		*known = arena_strdup(object_arena(object), text_string(&text));
	}
	return *known;
}

const char *full_name_linkage(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(
		dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute) ?:
			dwarf_attr_integrate(&die, DW_AT_MIPS_linkage_name, &attribute));

	return name && function_name_is_mangled(name) ? name : NULL;
}

const char *full_name_of_function(struct body *body, const struct code_scope *function)
{
	enum language language = body->unit->language;
	Dwarf_Die die = function->die;

	if (language == LANGUAGE_C || language == LANGUAGE_ASSEMBLY || language == LANGUAGE_GO)
		return function->name;

	const char *linkage = full_name_linkage(die);
	const struct object_symbol *symbol =
		linkage || function->parent ? NULL :
					      object_symbol_at(body->object, function->entry);

	if (symbol && symbol->address == function->entry && function_name_is_mangled(symbol->name))
		linkage = symbol->name;
	return linkage ? full_name_of_symbol(body->object, linkage) :
			 die_qualified_name(body->object, &die);
}

const char *full_name_of_site(const struct code_site *site)
{
	if (site->object && function_name_is_mangled(site->function))
		return full_name_of_symbol(site->object, site->function);
	if (site->scope && streq(site->function, site->scope->function->name))
		return full_name_of_function(site->body, site->scope->function);
	return site->function;
}
