#include "event/target.h"

/* Every kernel lists this symbol once, so offsets from it stand in for names that repeat. */
static const char text_start[] = "_stext";

/* Characters that would end a word or a whole definition. */
static const char separators[] = " \t\r\n\v\f#";

bool event_target_is_running(const struct event_target *target)
{
	if (!objects_are_live(target->objects))
		return false;
	return target->kind == OBJECT_KERNEL || objects_module_is_loaded(target->name);
}

bool event_target_open(struct event_target *target, enum object_kind kind, const char *name,
		       struct error *error)
{
	target->kind = kind;
	if (kind == OBJECT_PROGRAM) {
		target->object = objects_program(target->objects, name, error);
		if (!target->object)
			return false;
		target->name = object_path(target->object);
		return object_kind(target->object) == OBJECT_PROGRAM ||
		       fail(error, "%s is not a program or a library", name);
	}
	target->object = name ? objects_module(target->objects, name, &target->absence) :
				objects_kernel(target->objects, &target->absence);
	if (target->object && object_kind(target->object) != kind)
		return fail(error, "%s is not a kernel", object_path(target->object));
	target->name = target->object ? object_name(target->object) :
		       name	      ? objects_module_name(target->arena, name) :
					"kernel";
	if (target->object || (event_target_is_running(target) && !(name && strpbrk(name, "/."))))
		return true;
	*error = target->absence;
	return false;
}

void event_target_close(struct event_target *target)
{
	btf_close(target->module_btf);
	btf_close(target->kernel_btf);
}

bool event_target_has_dwarf(struct event_target *target, struct error *error)
{
	if (!target->object)
		*error = target->absence;
	return target->object && object_dwarf(target->object, error);
}

const struct type *event_target_prototype(struct event_target *target, const char *function)
{
	struct error ignored;

	if (target->kind == OBJECT_PROGRAM || !event_target_is_running(target))
		return NULL;
	target->kernel_btf =
		target->kernel_btf ?: btf_open("/sys/kernel/btf/vmlinux", NULL, &ignored);
	if (target->kind == OBJECT_MODULE && target->kernel_btf && !target->module_btf)
		target->module_btf =
			btf_open(arena_printf(target->arena, "/sys/kernel/btf/%s", target->name),
				 target->kernel_btf, &ignored);

	struct btf_file *btf =
		target->kind == OBJECT_MODULE ? target->module_btf : target->kernel_btf;

	return btf ? btf_function(btf, function) : NULL;
}

bool event_target_owns(const struct event_target *target, const struct kernel_symbol *symbol)
{
	return streq(symbol->module ?: "kernel", target->name);
}

/* Whether the running kernel, if it is the one meant, would take @name for the target's symbol. */
static bool kernel_agrees(const struct event_target *target, const char *name)
{
	struct error ignored;
	struct kallsyms *kallsyms =
		objects_are_live(target->objects) ? kallsyms_running(&ignored) : NULL;
	const struct kernel_symbol *symbol = kallsyms ? kallsyms_find(kallsyms, name) : NULL;

	if (!symbol)
		return !kallsyms || !event_target_is_running(target);
	return !symbol->namesake && event_target_owns(target, symbol);
}

/*
 * The kernel looks a name up among all its symbols, and takes the first or refuses it if there are
 * several. So this finds one that cannot be mistaken, at a fixed distance before @address.
 */
static const struct object_symbol *find_anchor(const struct event_target *target, u64 address,
					       bool is_code)
{
	struct object *object = target->object;
	const struct object_section *section = object_section_at(object, address);
	bool is_qualified = is_code && target->kind == OBJECT_MODULE;

	for (u64 at = address; section && at >= section->address && at <= address; at--) {
		const struct object_symbol *symbol = object_symbol_at(object, at);

		if (symbol && !strpbrk(symbol->name, separators) &&
		    object_unique_symbol(object, symbol->name) &&
		    (is_qualified || kernel_agrees(target, symbol->name)))
			return symbol;
		if (target->kind == OBJECT_KERNEL)
			return object_symbol(object, text_start);
		at = symbol ? symbol->address : at;
	}
	return NULL;
}

static const char *format_in_program(struct event_target *target, u64 address, struct error *error)
{
	u64 offset;

	if (strpbrk(target->name, separators))
		error_set(error, 0, "the kernel takes no path with a blank or a # in it, as %s has",
			  target->name);
	else if (!object_file_offset(target->object, address, &offset))
		error_set(error, 0, "%#" PRIx64 " is not in the file %s", address, target->name);
	else
		return arena_printf(target->arena, "%s:%#" PRIx64, target->name, offset);
	return NULL;
}

static const char *format_in_kernel(struct event_target *target, const char *symbol, u64 offset)
{
	bool is_module = target->kind == OBJECT_MODULE;

	return arena_printf(target->arena, "%s%s%s+%" PRIu64, is_module ? target->name : "",
			    is_module ? ":" : "", symbol, offset);
}

const char *event_target_format_code(struct event_target *target, u64 address, struct error *error)
{
	if (target->kind == OBJECT_PROGRAM)
		return format_in_program(target, address, error);

	const struct object_symbol *anchor = find_anchor(target, address, true);

	if (anchor && anchor->address <= address)
		return format_in_kernel(target, anchor->name, address - anchor->address);
	error_set(error, 0, "no symbol of %s before that place has a name of its own",
		  target->name);
	return NULL;
}

const char *event_target_format_symbol(struct event_target *target,
				       const struct kernel_symbol *symbol, u64 offset,
				       struct error *error)
{
	struct kallsyms *kallsyms = kallsyms_running(error);

	if (kallsyms_find(kallsyms, symbol->name) == symbol && !symbol->namesake)
		return format_in_kernel(target, symbol->name, offset);

	const struct kernel_symbol *start = kallsyms_find(kallsyms, text_start);

	if (target->kind == OBJECT_KERNEL && start && start->address <= symbol->address)
		return format_in_kernel(target, text_start,
					symbol->address + offset - start->address);
	return arena_printf(target->arena, "%#" PRIx64, symbol->address + offset);
}

const char *event_target_format_data(struct event_target *target, u64 address, u64 code,
				     struct error *error)
{
	const struct object_section *section = object_section_at(target->object, address);
	u64 offset;

	/* The kernel reads at this offset plus (the probe's address minus its file offset). */
	if (target->kind == OBJECT_PROGRAM && object_file_offset(target->object, code, &offset))
		return arena_printf(target->arena, "@+%#" PRIx64, address - code + offset);
	if (!section || streq(section->name, ".data..percpu")) {
		error_set(error, 0, "each CPU has its own copy, which an event cannot find");
		return NULL;
	}
	const struct object_symbol *anchor = find_anchor(target, address, false);

	if (!anchor) {
		error_set(error, 0, "the kernel has no symbol to find it by");
		return NULL;
	}
	if (anchor->address == address)
		return arena_printf(target->arena, "@%s", anchor->name);
	return arena_printf(target->arena, "@%s%+" PRId64, anchor->name,
			    (s64)(address - anchor->address));
}
