/* process.plt(): the stubs through which a program or library calls the functions of others. */
#include "debuginfo/elf/plt.h"

#include "provider/place/registers.h"
#include "provider/uprobe/return_address.h"
#include "provider/uprobe/uprobes.h"

static struct site *add_site(struct resolver *resolver, const struct process_file *file,
			     const char *name, struct uprobe_placement placement, bool is_return,
			     struct sites *sites)
{
	AUTO_TEXT struct text point = {};

	text_add_string(&point, file->prefix);
	component_print(".plt", name, &point);
	text_add_string(&point, is_return ? ".return" : "");

	struct site *site = site_add(resolver, sites, &plt_provider, text_string(&point));

	site->hook = uprobes_hook();
	site->sharing = SHARING_COOKIE;
	site->filter = file->filter;
	site->module = object_path(file->object);
	site->data = arena_copy(resolver->arena, &placement, sizeof(placement));
	site_set_string(resolver, site, SITE_NAME, name);
	site_set_string(resolver, site, SITE_FUNCTION, name);
	site->calls_migrate = true;
	if (is_return) {
		site_set_number(resolver, site, SITE_IS_RETURN, true);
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
	return sites->count > before ||
	       fail(error, "%s has no PLT entry for '%s'%s", object_path(files.items[0].object),
		    near.wanted, near_advice(&near));
}

static enum lookup variable(struct access *access, const char *name, struct place *place)
{
	if (access->site->entry && streq(name, "return"))
		return found_number(registers_read(access, machine_host()->result), place);
	return site_no_variable(access, name);
}

/* The stack pointer, as it is before the call and after it. */
static struct operand call_identity(struct access *access)
{
	const struct machine *machine = machine_host();
	struct operand sp = registers_read(access, machine->sp);

	return ir_offset(access->builder, sp,
			 access->site->entry ? 0 : machine->return_address_size);
}

static struct operand return_address(struct access *access)
{
	return access->site->entry ?
		       return_address_in_caller(access, sizeof(u64)) :
		       return_address_read(access, call_identity(access), sizeof(u64));
}

const struct provider plt_provider = {
	.forms = (const char *const[]){ "process{,(s),(n)}{,.library(s)}.plt{,(s)}{,.return}",
					NULL },
	.mechanism = "uprobe",
	.return_mechanism = "uretprobe",
	.resolve = resolve,
	.variable = variable,
	.hidden = registers_hidden,
	.call_identity = call_identity,
	.return_address = return_address,
	.runs_newest_first = true,
	.attach = uprobes_attach,
};
