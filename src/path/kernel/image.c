#include "path/kernel/image.h"

#include "base/file.h"
#include "debuginfo/elf/objects.h"
#include "path/kernel/kcore.h"
#include "sys/kallsyms.h"

struct module {
	u32 object;
	u64 base; /* what its offsets count from */
};

struct kernel_image {
	struct path_writer *writer;
	struct kernel_names *names;
	struct arena arena;
	struct map functions; /* by start */
	struct map modules;   /* by name and base */
	struct kcore core;
};

struct kernel_image *kernel_image_create(struct path_writer *writer, struct error *error)
{
	struct kernel_names *names = kernel_names_create(error);
	struct kernel_image *image;

	if (!names)
		return NULL;
	image = xcalloc(1, sizeof(*image));
	image->writer = writer;
	image->names = names;
	return image;
}

void kernel_image_destroy(struct kernel_image *image)
{
	if (!image)
		return;
	kcore_close(&image->core);
	kernel_names_destroy(image->names);
	map_free(&image->functions);
	map_free(&image->modules);
	arena_free(&image->arena);
	free(image);
}

struct kernel_names *kernel_image_names(struct kernel_image *image)
{
	return image->names;
}

static u64 base_of(const char *module)
{
	AUTO_FREE char *path = module ? xasprintf("/sys/module/%s/sections/.text", module) : NULL;
	AUTO_TEXT struct text text = {};
	const struct kernel_symbol *start;

	if (module && file_read(path, &text, IGNORE_ERROR))
		return strtoull(text_string(&text), NULL, 16);
	start = module ? NULL : kallsyms_find(kallsyms_running(IGNORE_ERROR), "_stext");
	return start ? start->address : 0;
}

static const struct module *module_of(struct kernel_image *image, const char *name)
{
	const char *loadable = streq(name, "kernel") ? NULL : name;
	u64 base = base_of(loadable);
	void **known = map_put_number(&image->modules, hash_string(base, name));
	struct path_object object = { .kind = loadable ? PATH_OBJECT_MODULE : PATH_OBJECT_KERNEL,
				      .path = loadable ?: "vmlinux" };

	if (!*known) {
		objects_live_build_id(loadable, &object.build_id);

		struct module module = { path_define_object(image->writer, &object), base };

		*known = arena_copy(&image->arena, &module, sizeof(module));
	}
	return *known;
}

static bool is_marker(const char *name)
{
	return ends_with(name, "_start") || ends_with(name, "_end") || ends_with(name, "_array") ||
	       ends_with(name, "text");
}

/* The first name at an address may be a linker's mark, such as __softirqentry_text_end. */
static const char *best_name(const struct kernel_name *name)
{
	const struct kallsyms *kallsyms = kallsyms_running(IGNORE_ERROR);
	const struct kernel_symbol *alias = kallsyms_at(kallsyms, name->symbol.start);

	if (!alias || !streq(name->module, "kernel") || !is_marker(name->symbol.name))
		return name->symbol.name;
	for (; alias <= vec_last(&kallsyms->symbols) && alias->address == name->symbol.start;
	     alias++)
		if (!is_marker(alias->name) && !strchr("$.", alias->name[0]))
			return alias->name;
	return name->symbol.name;
}

struct kernel_function *kernel_image_function(struct kernel_image *image, u64 address)
{
	const struct kernel_name *name = kernel_name_at(image->names, address);

	if (!name)
		return NULL;

	void **known = map_put_number(&image->functions, name->symbol.start);
	struct kernel_function *function = *known;

	/* Another module may have been loaded in the place of one that has gone. */
	if (function && (streq(name->module, "kernel") || streq(function->name, name->symbol.name)))
		return function;

	const struct module *module = module_of(image, name->module);

	function = *known = arena_new(&image->arena, struct kernel_function);
	function->name = arena_strdup(&image->arena, best_name(name));
	function->start = name->symbol.start;
	function->size = name->symbol.size;
	function->object = module->object;
	function->offset = function->start - module->base;
	return function;
}

static void define_region(struct kernel_image *image, struct kernel_function *function)
{
	struct path_symbol symbol = { function->offset, function->size, function->name };
	struct path_region region = { function->object, function->start, function->size,
				      function->offset, function->code };

	if (!function->region)
		path_define_symbol(image->writer, function->object, &symbol);
	function->region = path_define_region(image->writer, &region);
}

struct path_place kernel_image_place(struct kernel_image *image, u64 address)
{
	struct kernel_function *function = kernel_image_function(image, address);

	if (function && !function->region)
		define_region(image, function);
	return (struct path_place){ address, function ? function->region : 0 };
}

void kernel_image_keep_code(struct kernel_image *image, struct kernel_function *function,
			    const u8 *code)
{
	function->code = arena_copy(&image->arena, code, function->size);
	define_region(image, function);
}

bool kernel_image_read(struct kernel_image *image, u64 address, void *bytes, size_t size,
		       struct error *error)
{
	return kcore_read(&image->core, address, bytes, size, error);
}

bool kernel_pattern_matches(const char *pattern, const char *module, const char *name)
{
	const char *colon = strchr(pattern, ':'), *dot = strchr(name, '.');

	if (colon) {
		AUTO_FREE char *wanted = xasprintf("%.*s", (int)(colon - pattern), pattern);

		if (!glob_matches(wanted, module ?: "vmlinux"))
			return false;
		pattern = colon + 1;
	}
	if (glob_matches(pattern, name))
		return true;

	AUTO_FREE char *bare = dot ? xasprintf("%.*s", (int)(dot - name), name) : NULL;

	return bare && glob_matches(pattern, bare);
}
