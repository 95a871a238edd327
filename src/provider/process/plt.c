/* process.plt(): the stubs through which a program or library calls the functions of others. */
#include "debuginfo/elf/plt.h"

#include "provider/place/registers.h"
#include "provider/uprobe/return_address.h"
#include "provider/uprobe/uprobes.h"

extern const struct provider plt_provider;

static struct site *add_site(struct resolver *resolver, const struct process_file *file,
			     const char *name, struct uprobe_placement placement, bool is_return,
			     struct sites *sites)
{
	AUTO_TEXT struct text point = {};

	text_printf(&point, "%s.plt(", file->prefix);
	text_add_quoted(&point, name);
	text_add_string(&point, is_return ? ").return" : ")");

	struct site *site = site_add(resolver, sites, &plt_provider, text_string(&point));

	site->hook = uprobes_hook();
	site->sharing = SHARING_COOKIE;
	site->filter = file->filter;
	site->data = arena_copy(resolver->arena, &placement, sizeof(placement));
	site_set_string(resolver, site, "$name", name);
	site_set_string(resolver, site, "ppfunc", name);
	site->calls_migrate = true;
	if (is_return) {
		site_set_number(resolver, site, "is_return", true);
		site->pairing = PAIRING_CALLER;
		site->entry = add_site(resolver, file, name, placement, false, &(struct sites){});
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
	size_t before = sites->count;

	if (!process_files_find(resolver, point, &files, error))
		return false;
	vec_for_each(file, &files) {
		struct uprobe_placement placement = { .object = file->object, .pid = file->pid };
		struct plt_stubs stubs = {};

		plt_read_stubs(file->object, resolver->arena, &stubs);
		vec_for_each(stub, &stubs) {
			if (!glob_matches(near.wanted, stub->target))
				near_offer(&near, stub->target);
			else if (object_file_offset(file->object, stub->start,
						    &placement.probe.offset))
				add_site(resolver, file, stub->target, placement, is_return, sites);
		}
	}
	if (sites->count > before)
		return true;
	return fail(error, "%s has no PLT entry for '%s'%s", object_path(files.items[0].object),
		    near.wanted, near_advice(&near));
}

static enum lookup variable(struct access *access, const char *name, const char *unit,
			    struct place *place)
{
	bool is_result = access->site->entry && streq(name, "return");

	if (!unit && registers_variable(access, &(struct register_set){},
					is_result ? "__result" : name, place))
		return LOOKUP_FOUND;
	return site_no_variable(access, name, unit, place);
}

/* The stack pointer, as it is before the call and after it. */
static struct operand call_identity(struct access *access)
{
	const struct machine *machine = machine_host();
	struct operand sp = registers_read(access, &(struct register_set){}, machine->sp);

	return ir_offset(access->builder, sp,
			 access->site->entry ? 0 : machine->return_address_size);
}

static struct operand return_address(struct access *access)
{
	return access->site->entry ?
		       return_address_in_caller(access, sizeof(u64)) :
		       return_address_read(access, call_identity(access), sizeof(u64));
}

static const char *module(const struct site *site)
{
	return object_path(((const struct uprobe_placement *)site->data)->object);
}

const struct provider plt_provider = {
	.forms = (const char *const[]){ "process{,(s),(n)}{,.library(s)}.plt{,(s)}{,.return}",
					NULL },
	.resolve = resolve,
	.variable = variable,
	.module = module,
	.call_identity = call_identity,
	.return_address = return_address,
	.runs_newest_first = true,
	.attach = uprobes_attach_sites,
};
