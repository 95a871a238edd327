/* @var: the globals of the kernel, of modules and of programs. */
#include "provider/code/code.h"
#include "provider/code/locate.h"
#include "provider/place/kernel_types.h"
#include "sys/kallsyms.h"

static const struct type *per_cpu_type(struct access *access, const struct kernel_symbol *symbol)
{
	struct btf_file *btf = kernel_btf(access->resolver, symbol->module, IGNORE_ERROR);

	return btf ? btf_variable(btf, symbol->name) : NULL;
}

/*
 * With no DWARF, a symbol gives an address, which is enough for `&` and @cast. Only a per-CPU
 * variable has a type, from BTF. The error says what is missing.
 */
static bool find_in_kallsyms(struct access *access, const char *name, const char *module,
			     struct place *place)
{
	struct kallsyms *kallsyms = objects_are_live(resolver_objects(access->resolver)) ?
					    kallsyms_running(IGNORE_ERROR) :
					    NULL;
	const struct kernel_symbol *found = NULL;

	for (const struct kernel_symbol *symbol = kallsyms ? kallsyms_find(kallsyms, name) : NULL;
	     symbol; symbol = symbol->namesake) {
		if (!streq(symbol->module ?: "kernel", module))
			continue;
		if (found)
			return false;
		found = symbol;
	}
	if (!found)
		return false;

	bool is_per_cpu = kallsyms_is_per_cpu(kallsyms, found);
	const struct type *type = is_per_cpu ? per_cpu_type(access, found) : NULL;

	*place = (struct place){ .kind = PLACE_MEMORY,
				 .type = type ?: &type_void,
				 .operand = ir_constant((s64)found->address),
				 .is_per_cpu = is_per_cpu };
	if (!type)
		place->untyped_because = arena_strdup(access->resolver->arena, access->error->text);
	return true;
}

static bool find_in_module(struct access *access, const char *name, const char *file,
			   const char *module, struct place *place)
{
	const struct code_probe *probe = code_probe_of(access->site);
	const struct code_site *code = probe ? probe->code : NULL;
	struct object *object =
		code && code->object && streq(module, probe->module) ?
			code->object :
			objects_any(resolver_objects(access->resolver), module, access->error);
	struct code_variable variable;

	if (!object)
		return find_in_kallsyms(access, name, module, place);
	if (!variable_find_global(object, code, name, file, &variable, access->error) ||
	    !locate_variable(access, NULL, &variable, place))
		return false;
	if (!variable.die.addr && variable.type == &type_void)
		place->untyped_because =
			object_dwarf(object, access->error) ?
				"only the symbol table has it" :
				arena_strdup(access->resolver->arena, access->error->text);
	return true;
}

bool locate_global(struct access *access, const char *name, const char *module, struct place *place)
{
	const char *own = access->site->module;
	const char *at = strchrnul(name, '@'), *file = *at && at[1] ? at + 1 : NULL;
	AUTO_FREE char *list = xstrdup(module && *module ? module : own);

	name = arena_strndup(access->resolver->arena, name, at - name);
	for (char *rest = list; rest;)
		if (find_in_module(access, name, file, strsep(&rest, ":"), place))
			return true;

	/* The code of a module sees the kernel's globals too. */
	struct error first = *access->error;

	if (!module && first.code == ENOENT && !strchr(own, '/') && !streq(own, "kernel") &&
	    find_in_module(access, name, file, "kernel", place))
		return true;
	*access->error = first;
	return false;
}
