/* Types by name: @cast, @sizeof and @enum. */
#include "debuginfo/type/dwarf.h"
#include "provider/place/kernel_types.h"

/* A search for a type, or for an enumerator. */
struct search {
	struct resolver *resolver;
	const char *name;
	bool wants_enumerator;

	const struct type *type;
	s64 value;
	enum address_space space;

	struct type_source *first; /* the first one searched, which offers near names */
	struct error open_error;   /* the first thing that could not be opened */
};

static bool search_source(struct search *search, struct type_source *source)
{
	search->first = search->first ?: source;
	if (search->wants_enumerator)
		return source->find_enumerator(source, search->name, &search->value);
	search->type = type_find_here(source, search->name);
	return search->type != NULL;
}

static bool search_btf(struct search *search, const char *module)
{
	struct btf_file *btf = kernel_btf(search->resolver, module, IGNORE_ERROR);

	return btf && search_source(search, btf_types(btf));
}

static bool search_dwarf(struct search *search, const char *module)
{
	struct error error;
	struct object *object = objects_any(resolver_objects(search->resolver), module, &error);

	if (!object || !object_dwarf(object, &error)) {
		if (!*search->open_error.text)
			search->open_error = error;
		return false;
	}
	search->space = object_kind(object) == OBJECT_PROGRAM ? SPACE_USER : SPACE_KERNEL;
	return dwarf_types(object) && search_source(search, dwarf_types(object));
}

/* A kernel header may describe a module's types. DWARF is slow to open, so it comes last. */
static bool search_kernel(struct search *search, const char *module)
{
	search->space = SPACE_KERNEL;
	if (search_btf(search, module))
		return true;
	if (module)
		return search_dwarf(search, module) || search_kernel(search, NULL);
	vec_for_each(loaded, kernel_btf_modules(search->resolver))
		if (search_btf(search, *loaded))
			return true;
	return search_dwarf(search, "kernel");
}

/*
 * There is no compiler to read a user-space header. Its types are sought in the probed program, and
 * then in the C library. The kernel's would often have the same name and another layout.
 */
static bool search_header(struct search *search, const char *site_module)
{
	struct objects *objects = resolver_objects(search->resolver);
	const char *program = strchr(site_module, '/') ? site_module : search->resolver->command;
	struct names libraries = {};
	struct error error;

	if (program && search_dwarf(search, program))
		return true;

	struct object *object = objects_program(objects, program ?: "/bin/sh", &error);

	if (object)
		objects_find_libraries(objects, object, "libc", &libraries,
				       search->resolver->arena);
	vec_for_each(library, &libraries)
		if (search_dwarf(search, *library))
			return true;
	return false;
}

static bool search_module(struct search *search, char *module, const char *site_module)
{
	bool is_kernel_header = starts_with(module, "<linux/") || starts_with(module, "<asm/");

	module[strcspn(module, "<")] = '\0';
	if (is_kernel_header && search_kernel(search, NULL)) {
		search->space = SPACE_USER;
		return true;
	}
	if (!*module)
		return search_header(search, site_module);
	if (strchr(module, '/'))
		return search_dwarf(search, module);
	return search_kernel(search, streq(module, "kernel") ? NULL : module);
}

static bool search_modules(struct access *access, const char *modules, struct search *search)
{
	const char *own = access->site->module;
	AUTO_FREE char *list = xstrdup(modules && *modules ? modules : own);
	struct near near = { .wanted = strrchr(search->name, ' ') ?: search->name };

	search->resolver = access->resolver;
	for (char *rest = list; rest;)
		if (search_module(search, strsep(&rest, ":"), own))
			return true;

	near.wanted += *near.wanted == ' ';
	if (!search->wants_enumerator && search->first && search->first->offer)
		search->first->offer(search->first, &near);
	error_set(access->error, 0, "%s '%s' not found in '%s'%s",
		  search->wants_enumerator ? "enumerator" : "type definition", search->name,
		  modules && *modules ? modules : own, near_advice(&near));
	if (*search->open_error.text)
		error_append(access->error, "\n%s", search->open_error.text);
	return false;
}

/* The name may end in stars. */
static bool find_type(struct access *access, const char *type_name, const char *module,
		      struct search *search)
{
	struct arena *arena = access->resolver->arena;
	size_t length = strcspn(type_name, "*");

	while (length && type_name[length - 1] == ' ')
		length--;
	*search = (struct search){ .name = arena_strndup(arena, type_name, length) };
	if (!search_modules(access, module, search))
		return false;
	for (const char *star = type_name + length; (star = strchr(star, '*')); star++)
		search->type = type_pointer_to(arena, search->type);
	return true;
}

bool place_cast(struct access *access, struct operand address, const char *type_name,
		const char *module, struct place *place)
{
	struct search search;

	if (!find_type(access, type_name, module, &search))
		return false;
	*place = (struct place){
		.kind = PLACE_VALUE,
		.type = type_pointer_to(access->resolver->arena, search.type),
		.space = search.space,
		.operand = address,
		.is_cast = true,
	};
	return true;
}

bool place_type_size(struct access *access, const char *type_name, const char *module, s64 *size)
{
	struct search search;

	if (!find_type(access, type_name, module, &search))
		return false;
	*size = (s64)type_size(search.type);
	return true;
}

bool place_enumerator(struct access *access, const char *name, const char *module, s64 *value)
{
	struct search search = { .name = name, .wants_enumerator = true };

	if (!search_modules(access, module, &search))
		return false;
	*value = search.value;
	return true;
}
