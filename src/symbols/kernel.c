#include "symbols/kernel.h"

#include <bpf/bpf.h>

#include "base/file.h"
#include "base/search.h"
#include "debuginfo/elf/objects.h"
#include "sys/kallsyms.h"

enum {
	MODULE_CHECK_NS = 20 * 1000 * 1000,
	LAST_SYMBOL_LIMIT = 16 * 1024, /* how far a symbol reaches when nothing marks its end */
	RELIST_NS = 200 * 1000 * 1000,
	FUNCTION_LIMIT = 256, /* the kernel's, in one BPF program */
};

/* BPF programs come and go too often to reread kallsyms, which does not say where they end. */
struct loaded_programs {
	VEC(struct kernel_name) functions;
	struct arena arena;
	u64 listed_ns;
};

struct kernel_names {
	struct kallsyms reread; /* empty while the shared list is current */
	VEC(struct kernel_name) all;
	u64 modules_hash, checked_ns;
	struct loaded_programs programs;
	struct objects *objects;
	struct map missing; /* the modules that have no file */
	struct arena arena;
};

static const char kernel[] = "kernel";

/* Hashes each module's name and address. The fields between them change with its use. */
static u64 hash_modules(void)
{
	AUTO_TEXT struct text text = {};
	struct error ignored;
	u64 hash = 0;

	file_read("/proc/modules", &text, &ignored);
	for (char *rest = text.bytes; rest;) {
		const char *line = strsep(&rest, "\n"), *address = strstr(line, " 0x");

		if (address)
			hash = hash_string(hash_bytes(hash, line, strcspn(line, " ")), address);
	}
	return hash;
}

static void list_symbols(struct kernel_names *names, const struct kallsyms *kallsyms)
{
	names->all.count = 0;
	vec_for_each(symbol, &kallsyms->symbols) {
		struct kernel_name *last = names->all.count ? vec_last(&names->all) : NULL;
		const char *module = symbol->module ? symbol->module : kernel;

		/* Per-CPU variables have offsets for addresses; $x and .L1 are the assembler's. */
		if ((s64)symbol->address >= 0 || strchr("$.", symbol->name[0]) ||
		    (last && last->symbol.start == symbol->address))
			continue;
		if (last) {
			u64 gap = symbol->address - last->symbol.start;

			if (last->module == kernel)
				last->symbol.size = module == kernel ? gap : 0;
			else
				last->symbol.size = streq(last->module, module) && gap < 1 << 20 ?
							    gap :
							    MIN(gap, LAST_SYMBOL_LIMIT);
		}
		vec_push(&names->all,
			 (struct kernel_name){ { symbol->name, symbol->address,
						 symbol->module ? LAST_SYMBOL_LIMIT : 0 },
					       module });
	}
}

struct kernel_names *kernel_names_create(struct error *error)
{
	u64 modules_hash = hash_modules();
	const struct kallsyms *kallsyms = kallsyms_running(error);

	if (!kallsyms)
		return NULL;

	struct kernel_names *names = xcalloc(1, sizeof(*names));

	names->modules_hash = modules_hash;
	names->missing.arena = &names->arena;
	list_symbols(names, kallsyms);
	return names;
}

void kernel_names_destroy(struct kernel_names *names)
{
	if (!names)
		return;
	objects_destroy(names->objects);
	arena_free(&names->programs.arena);
	kallsyms_free(&names->reread);
	vec_free(&names->all);
	arena_free(&names->arena);
	free(names);
}

static void follow_modules(struct kernel_names *names)
{
	if (monotonic_ns() - names->checked_ns < MODULE_CHECK_NS)
		return;

	u64 hash = hash_modules();
	struct kallsyms kallsyms;
	struct error ignored;

	if (hash != names->modules_hash && kallsyms_read(&kallsyms, "/proc/kallsyms", &ignored)) {
		kallsyms_free(&names->reread);
		names->reread = kallsyms;
		names->modules_hash = hash;
		list_symbols(names, &kallsyms);
	}
	names->checked_ns = monotonic_ns();
}

static const struct kernel_name *search(const struct kernel_names *names, u64 address)
{
	const struct kernel_name *all = names->all.items;
	size_t low = vec_partition_point(name, &names->all, name->symbol.start <= address);

	return low && address - all[low - 1].symbol.start < all[low - 1].symbol.size ?
		       &all[low - 1] :
		       NULL;
}

static void add_program(struct loaded_programs *programs, u32 id)
{
	AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);
	u64 starts[FUNCTION_LIMIT] = {};
	u32 sizes[FUNCTION_LIMIT] = {};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = FUNCTION_LIMIT,
		.nr_jited_func_lens = FUNCTION_LIMIT,
		.jited_ksyms = (uintptr_t)starts,
		.jited_func_lens = (uintptr_t)sizes,
	};

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }))
		return;

	const char *name = info.name[0] ? arena_printf(&programs->arena, "bpf_prog_%s", info.name) :
					  "bpf_prog";

	for (u32 i = 0; i < MIN(info.nr_jited_ksyms, FUNCTION_LIMIT); i++)
		vec_push_in(&programs->arena, &programs->functions,
			    (struct kernel_name){ { name, starts[i], sizes[i] }, "bpf" });
}

static const struct kernel_name *find_program(struct loaded_programs *programs, u64 address)
{
	if (monotonic_ns() - programs->listed_ns > RELIST_NS) {
		arena_free(&programs->arena);
		*programs = (struct loaded_programs){};
		for (u32 id = 0; !bpf_prog_get_next_id(id, &id);)
			add_program(programs, id);
		programs->listed_ns = monotonic_ns();
	}
	vec_for_each(function, &programs->functions)
		if (address - function->symbol.start < function->symbol.size)
			return function;
	return NULL;
}

const struct kernel_name *kernel_name_at(struct kernel_names *names, u64 address)
{
	const struct kernel_name *name = search(names, address);

	if ((s64)address >= 0 || (name && name->module == kernel))
		return name;
	follow_modules(names);
	name = search(names, address);

	/* A symbol's size is certain only if the next symbol is in the same module. */
	if (name && !streq(name->module, "bpf") && name + 1 < names->all.items + names->all.count &&
	    streq(name[1].module, name->module))
		return name;
	if (name && starts_with(name->symbol.name, "bpf_prog_"))
		name = NULL;
	return find_program(&names->programs, address) ?: name;
}

const struct kernel_name *kernel_names_all(struct kernel_names *names, size_t *count)
{
	*count = names->all.count;
	return names->all.items;
}

u64 kernel_names_version(const struct kernel_names *names)
{
	return names->modules_hash;
}

static u64 section_address(const char *module, const char *section)
{
	AUTO_FREE char *path = xasprintf("/sys/module/%s/sections/%s", module, section);
	AUTO_TEXT struct text text = {};
	struct error ignored;

	return file_read(path, &text, &ignored) ? strtoull(text_string(&text), NULL, 16) : 0;
}

/* Each section of a module is placed apart, and several may have a function of the same name. */
static bool find_module_bias(struct object *object, const struct kernel_name *name, u64 *bias)
{
	size_t count;
	const struct object_symbol *symbols = object_symbols(object, &count);

	for (size_t i = 0; i < count; i++) {
		const struct object_section *section =
			streq(symbols[i].name, name->symbol.name) ?
				object_section_at(object, symbols[i].address) :
				NULL;

		*bias = name->symbol.start - symbols[i].address;
		if (section &&
		    section_address(name->module, section->name) == section->address + *bias)
			return true;
	}
	return false;
}

static bool find_kernel_bias(struct object *object, u64 *bias)
{
	const struct object_symbol *linked = object_symbol(object, "_stext");
	struct error ignored;
	const struct kernel_symbol *loaded = kallsyms_find(kallsyms_running(&ignored), "_stext");

	*bias = linked && loaded ? loaded->address - linked->address : 0;
	return linked && loaded;
}

struct object *kernel_names_object(struct kernel_names *names, u64 address, u64 *own_address)
{
	const struct kernel_name *name = kernel_name_at(names, address);
	struct error ignored;
	u64 bias;

	if (!name || map_get(&names->missing, name->module))
		return NULL;
	if (!names->objects)
		names->objects = objects_create(NULL, NULL);

	struct object *object = objects_any(names->objects, name->module, &ignored);

	if (!object) {
		*map_put(&names->missing, arena_strdup(&names->arena, name->module)) = names;
		return NULL;
	}
	if (name->module == kernel ? !find_kernel_bias(object, &bias) :
				     !find_module_bias(object, name, &bias))
		return NULL;
	*own_address = address - bias;
	return object;
}
