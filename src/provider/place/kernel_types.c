#include "provider/place/kernel_types.h"

#include <dirent.h>

#include "debuginfo/type/dwarf.h"

static const char folder[] = "/sys/kernel/btf";

struct kernel_types {
	struct map files; /* by module, and the kernel's as "kernel" */
	struct names modules;
	bool is_listed;
};

/* The module whose DWARF supplies the types that its BTF lacks, or the reverse. */
struct fallback {
	struct resolver *resolver;
	const char *module;
};

static void destroy(void *state)
{
	struct kernel_types *types = state;

	map_for_each(entry, &types->files)
		btf_close(entry->value);
	map_free(&types->files);
}

static struct kernel_types *kernel_types(struct resolver *resolver)
{
	return resolver_state(resolver, "kernel types", sizeof(struct kernel_types), destroy);
}

static struct btf_file *open_running(const char *module, struct btf_file *base, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, module ?: "vmlinux");
	struct btf_file *btf = btf_open(path, base, error);

	if (!btf && error->code == ENOENT && module)
		error_set(error, 0, "module %s is not loaded, or has no BTF", module);
	else if (!btf && error->code == ENOENT)
		error_set(error, 0, "this kernel has no BTF; it needs CONFIG_DEBUG_INFO_BTF=y");
	return btf;
}

static struct btf_file *open_installed(struct objects *objects, const char *module,
				       struct btf_file *base, struct error *error)
{
	struct object *object = objects_any(objects, module ?: "kernel", error);
	const struct object_section *section = object ? object_section(object, ".BTF") : NULL;

	if (section && section->bytes)
		return btf_open_bytes(section->bytes, section->size, base, error);
	if (object)
		error_set(error, 0, "%s has no BTF", object_path(object));
	return NULL;
}

static struct type_source *open_dwarf(void *data)
{
	const struct fallback *fallback = data;
	struct object *object =
		objects_any(resolver_objects(fallback->resolver), fallback->module, IGNORE_ERROR);

	return object ? dwarf_types(object) : NULL;
}

struct btf_file *kernel_btf(struct resolver *resolver, const char *module, struct error *error)
{
	struct objects *objects = resolver_objects(resolver);
	struct kernel_types *types = kernel_types(resolver);
	struct fallback fallback = { resolver,
				     module ? objects_module_name(resolver->arena, module) :
					      "kernel" };
	struct btf_file *btf = map_get(&types->files, fallback.module), *base = NULL;

	if (btf || (module && !(base = kernel_btf(resolver, NULL, error))))
		return btf;
	if (objects_are_live(objects))
		btf = open_running(module ? fallback.module : NULL, base, error);
	if (!btf && (module || !objects_are_live(objects)))
		btf = open_installed(objects, module, base, error);
	if (!btf)
		return NULL;
	btf_types(btf)->fallback = open_dwarf;
	btf_types(btf)->fallback_data = arena_copy(resolver->arena, &fallback, sizeof(fallback));
	*map_put(&types->files, fallback.module) = btf;
	return btf;
}

static struct type_source *open_btf(void *data)
{
	const struct fallback *fallback = data;
	struct btf_file *btf = kernel_btf(fallback->resolver, fallback->module, IGNORE_ERROR) ?:
				       kernel_btf(fallback->resolver, NULL, IGNORE_ERROR);

	return btf ? btf_types(btf) : NULL;
}

void kernel_types_add_fallback(struct resolver *resolver, struct object *object)
{
	struct type_source *source = dwarf_types(object);
	struct fallback fallback = { resolver, object_kind(object) == OBJECT_MODULE ?
						       object_name(object) :
						       NULL };

	if (source->fallback)
		return;
	source->fallback = open_btf;
	source->fallback_data = arena_copy(resolver->arena, &fallback, sizeof(fallback));
}

const struct names *kernel_btf_modules(struct resolver *resolver)
{
	struct kernel_types *types = kernel_types(resolver);
	DIR *listing = types->is_listed || !objects_are_live(resolver_objects(resolver)) ?
			       NULL :
			       opendir(folder);

	types->is_listed = true;
	if (!listing)
		return &types->modules;
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (entry->d_name[0] != '.' && !streq(entry->d_name, "vmlinux"))
			vec_push_in(resolver->arena, &types->modules,
				    arena_strdup(resolver->arena, entry->d_name));
	closedir(listing);
	return &types->modules;
}

const struct type *kernel_type(struct resolver *resolver, const char *name, struct error *error)
{
	struct btf_file *btf = kernel_btf(resolver, NULL, error);
	const struct type *type = btf ? type_find_here(btf_types(btf), name) : NULL;

	if (btf && !type)
		error_set(error, 0, "the kernel has no type '%s'", name);
	return type;
}

bool kernel_has_member(struct resolver *resolver, const char *type_name, const char *member)
{
	return kernel_offset(resolver, type_name, member, &(u32){ 0 });
}

bool kernel_offset(struct resolver *resolver, const char *type_name, const char *path, u32 *offset)
{
	struct member member = { .type = kernel_type(resolver, type_name, IGNORE_ERROR) };
	AUTO_FREE char *names = xstrdup(path);

	*offset = 0;
	for (char *rest = names; rest; *offset += member.bit_offset / 8)
		if (!member.type || !type_find_member(member.type, strsep(&rest, "."), &member))
			return false;
	return true;
}
