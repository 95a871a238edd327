#include "provider/kernel_types.h"

#include <dirent.h>

static const char folder[] = "/sys/kernel/btf";

struct kernel_types {
	struct map files; /* by module, and the kernel's as "vmlinux" */
	struct names modules;
	bool is_listed;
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

struct btf_file *kernel_btf(struct resolver *resolver, const char *module, struct error *error)
{
	struct kernel_types *types = kernel_types(resolver);
	struct btf_file *btf = map_get(&types->files, module ?: "vmlinux"), *base = NULL;

	if (btf)
		return btf;
	if (resolver->release) {
		error_set(error, 0, "there is no BTF for release %s", resolver->release);
		return NULL;
	}
	if (module && !(base = kernel_btf(resolver, NULL, error)))
		return NULL;

	char *path = arena_printf(resolver->arena, "%s/%s", folder, module ?: "vmlinux");

	for (char *dash = path; (dash = strchr(dash, '-'));)
		*dash = '_';
	btf = btf_open(path, base, error);
	if (btf)
		*map_put(&types->files, arena_strdup(resolver->arena, module ?: "vmlinux")) = btf;
	else if (error->code == ENOENT && module)
		error_set(error, 0, "module %s is not loaded, or has no BTF", module);
	else if (error->code == ENOENT)
		error_set(error, 0, "this kernel has no BTF; it needs CONFIG_DEBUG_INFO_BTF=y");
	return btf;
}

const struct names *kernel_btf_modules(struct resolver *resolver)
{
	struct kernel_types *types = kernel_types(resolver);
	DIR *listing = types->is_listed || resolver->release ? NULL : opendir(folder);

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
	struct error ignored;
	const struct type *type = kernel_type(resolver, type_name, &ignored);

	return type && type_find_member(type, member, &(struct member){});
}
