/* process.plt(): the stubs through which a program or library calls the functions of others. */
#include "debuginfo/plt.h"

#include "provider/registers.h"
#include "provider/uprobes.h"

extern const struct provider plt_provider;

/*
 * A return probe replaces the return address. These functions keep it for later, look at it, or
 * unwind through it.
 */
static bool needs_its_return_address(const char *name)
{
	static const char *const patterns[] = {
		"*setjmp",   "*longjmp*", "*context",	  "vfork",	  "dl*open", "dl*sym",
		"backtrace", "_Unwind_*", "__cxa_*throw", "pthread_exit", "*mcount", "__fentry__",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (glob_matches(patterns[i], name))
			return true;
	return false;
}

static bool uses_exceptions(const struct plt_stubs *stubs)
{
	vec_for_each(stub, stubs)
		if (streq(stub->target, "__cxa_begin_catch") || streq(stub->target, "__cxa_throw"))
			return true;
	return false;
}

static struct site *add_site(struct resolver *resolver, const struct process_file *file,
			     const char *name, struct uprobe_placement placement,
			     struct sites *sites)
{
	AUTO_TEXT struct text point = {};

	text_printf(&point, "%s.plt(", file->prefix);
	text_add_quoted(&point, name);
	text_add_string(&point, placement.target.is_return ? ").return" : ")");

	struct site *site = site_add(resolver, sites, &plt_provider, text_string(&point));

	site->hook = uprobes_hook();
	site->sharing = SHARING_COOKIE;
	site->filter = file->filter;
	site->data = arena_copy(resolver->arena, &placement, sizeof(placement));
	site_set_string(resolver, site, "$name", name);
	site_set_string(resolver, site, "ppfunc", name);
	if (placement.target.is_return) {
		site_set_number(resolver, site, "is_return", true);
		placement.target.is_return = false;
		site->entry = add_site(resolver, file, name, placement, &(struct sites){});
	}
	return site;
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	const struct component *plt = point_find(point, "plt");
	struct near near = { .wanted = plt->type == TYPE_STRING ? plt->string : "*" };
	bool is_return = point_find(point, "return");
	struct process_files files = {};
	const char *unsafe = NULL;
	size_t before = sites->count;

	if (!process_files_find(resolver, point, &files, error))
		return false;
	vec_for_each(file, &files) {
		struct uprobe_placement placement = {
			.target = { object_path(file->object), is_return, file->pid },
		};
		struct plt_stubs stubs = {};

		plt_read_stubs(file->object, resolver->arena, &stubs);
		if (is_return && uses_exceptions(&stubs)) {
			report_warning(
				"%s uses exceptions, which .plt.return would break; left out",
				object_path(file->object));
			unsafe = object_path(file->object);
			continue;
		}
		vec_for_each(stub, &stubs) {
			if (!glob_matches(near.wanted, stub->target))
				near_offer(&near, stub->target);
			else if (is_return && needs_its_return_address(stub->target))
				unsafe = stub->target;
			else if (object_file_offset(file->object, stub->start,
						    &placement.probe.offset))
				add_site(resolver, file, stub->target, placement, sites);
		}
	}
	if (sites->count > before)
		return true;
	if (unsafe)
		return fail(error, "a return probe on %s could crash the program", unsafe);
	return fail(error, "%s has no PLT entry for '%s'%s", object_path(files.items[0].object),
		    near.wanted, near_advice(&near));
}

static enum lookup variable(struct access *access, const char *name, const char *unit,
			    struct place *place)
{
	const struct uprobe_placement *placement = access->site->data;
	bool is_result = placement->target.is_return && streq(name, "return");

	if (!unit && registers_variable(access, &(struct register_set){},
					is_result ? "__result" : name, place))
		return LOOKUP_FOUND;
	return site_no_variable(access, name, unit, place);
}

/* The stack pointer, as it is at the stub. */
static struct operand call_identity(struct access *access)
{
	const struct uprobe_placement *placement = access->site->data;
	const struct machine *machine = machine_host();
	struct operand sp = registers_read(access, &(struct register_set){}, machine->sp);

	return ir_offset(access->builder, sp,
			 placement->target.is_return ? -(s64)machine->return_address_size : 0);
}

static const char *module(const struct site *site)
{
	return ((const struct uprobe_placement *)site->data)->target.path;
}

const struct provider plt_provider = {
	.forms = (const char *const[]){ "process{,(s),(n)}{,.library(s)}.plt{,(s)}{,.return}",
					NULL },
	.resolve = resolve,
	.variable = variable,
	.module = module,
	.call_identity = call_identity,
	.runs_newest_first = true,
	.attach = uprobes_attach_sites,
};
