/* Where the kernel and its modules have been loaded. */
#include "base/file.h"
#include "provider/code/locate.h"
#include "provider/place/kernel_types.h"
#include "sys/kallsyms.h"

static bool find_kernel_bias(struct resolver *resolver, struct object *kernel, u64 *bias,
			     struct error *error)
{
	u64 *start = resolver_state(resolver, "kernel start", sizeof(u64), NULL);
	const struct object_symbol *symbol = object_symbol(kernel, "_stext");

	if (!symbol)
		return fail(error, "%s has no symbol _stext", object_path(kernel));
	if (!*start && !kallsyms_address("_stext", start, error))
		return false;
	*bias = *start - symbol->address;
	return true;
}

static bool find_section(struct resolver *resolver, struct object *module, const char *section,
			 u64 *start, struct error *error)
{
	AUTO_FREE char *path =
		xasprintf("/sys/module/%s/sections/%s", object_name(module), section);
	u64 *known = resolver_state(resolver, path, sizeof(u64), NULL);
	AUTO_TEXT struct text text = {};

	if (!*known && !file_read(path, &text, error)) {
		if (error->code == ENOENT)
			error_set(error, 0, "no section %s of module %s is loaded", section,
				  object_name(module));
		return false;
	}
	*start = *known = *known ?: strtoull(text_string(&text), NULL, 0);
	return *start || fail(error, "the kernel hides its addresses; see kernel.kptr_restrict");
}

bool locate_in_kernel(struct resolver *resolver, struct object *object, u64 address, u64 *running,
		      struct error *error)
{
	const struct object_section *section = object_section_at(object, address);
	u64 base = 0;

	if (!objects_are_live(resolver_objects(resolver)))
		return fail(error, "kernel %s is not the one that is running",
			    objects_release(resolver_objects(resolver)));
	if (object_kind(object) == OBJECT_KERNEL) {
		/* Before Linux 6.15, x86's per-CPU variables count from zero wherever it is. */
		if ((s64)address < 0 && !find_kernel_bias(resolver, object, &base, error))
			return false;
		*running = base + address;
		return true;
	}
	if (!section)
		return fail(error, "%#" PRIx64 " is in no section of %s", address,
			    object_name(object));
	if (!find_section(resolver, object, section->name, &base, error))
		return false;
	*running = base + address - section->address;
	return true;
}

static bool load_member(struct access *access, struct place place, const char *name,
			struct operand *value)
{
	return place_member(access, &place, name) && place_load(access, &place, value);
}

/* Goes to @other unless the `name` in @place is @wanted. */
static bool test_name(struct access *access, struct place place, const char *wanted,
		      struct ir_block *other)
{
	struct ir_builder *builder = access->builder;
	u32 slot_top = builder->slot_top;
	struct operand name;

	if (!load_member(access, place, "name", &name))
		return false;

	struct operand text = ir_slot(builder, STRING_PLACE(builder->image->string_size));
	struct operand faulted =
		ir_routine(builder, RT_read_string, text, ir_constant(SPACE_KERNEL), name,
			   ir_constant(STRING_SIZE_LIMIT));

	ir_jump_if(builder, IR_NOT_EQUAL, faulted, ir_constant(0), other);
	ir_jump_if(builder, IR_NOT_EQUAL,
		   ir_routine(builder, RT_string_compare, text, ir_literal(builder, wanted)),
		   ir_constant(0), other);
	builder->slot_top = slot_top;
	return true;
}

/* Finds the struct module in the kernel's list. */
static bool search_modules(struct access *access, const char *name, struct place *module)
{
	struct ir_builder *builder = access->builder;
	struct object *kernel = objects_kernel(resolver_objects(access->resolver), access->error);
	const struct object_symbol *list = kernel ? object_symbol(kernel, "modules") : NULL;
	const struct type *type = kernel_type(access->resolver, "struct module", access->error);
	struct ir_block *again = ir_block(builder);
	struct operand link = ir_register(builder);
	struct member member;
	u64 head;

	if (!list || !type || !type_find_member(type, "list", &member) ||
	    !locate_in_kernel(access->resolver, kernel, list->address, &head, access->error))
		return false;
	ir_move(builder, link, ir_constant((s64)head));
	ir_place(builder, again);
	ir_move(builder, link, ir_read(builder, SPACE_KERNEL, link, sizeof(u64)));
	ir_raise_if(builder, IR_EQUAL, link, ir_constant((s64)head),
		    arena_printf(access->resolver->arena, "module %s is not loaded", name));
	*module =
		(struct place){ .kind = PLACE_MEMORY,
				.type = type,
				.operand = ir_offset(builder, link, -(s64)member.bit_offset / 8) };
	return test_name(access, *module, name, again);
}

/*
 * Reads a section's address from the data behind /sys/module/NAME/sections. Before Linux 6.14, each
 * attribute was wrapped in one more struct.
 */
static bool search_sections(struct access *access, struct place table, const char *name,
			    struct operand *start)
{
	struct ir_builder *builder = access->builder;
	bool is_wrapped = kernel_has_member(access->resolver, "struct module_sect_attr", "address");
	struct ir_block *again = ir_block(builder);
	struct operand index = ir_register(builder);

	if (!place_member(access, &table, "sect_attrs") || !place_member(access, &table, "attrs"))
		return false;
	ir_move(builder, index, ir_constant(-1));
	ir_place(builder, again);
	ir_move(builder, index, ir_offset(builder, index, 1));
	if (!place_index(access, &table, index))
		return false;

	struct place attribute = table;

	return (!is_wrapped || place_member(access, &attribute, "battr")) &&
	       place_member(access, &attribute, "attr") &&
	       test_name(access, attribute, name, again) &&
	       load_member(access, table, is_wrapped ? "address" : "private", start);
}

static const char per_cpu_section[] = ".data..percpu";

bool locate_is_per_cpu(struct object *object, u64 address)
{
	const struct object_section *section = object_section(object, per_cpu_section);

	return object_kind(object) != OBJECT_PROGRAM && section &&
	       address - section->address < section->size;
}

/* The kernel allocates a module's per-CPU section apart, and only the struct module tells where. */
static bool locate_module_per_cpu(struct access *access, struct object *object, u64 address,
				  struct operand *value)
{
	const struct object_section *own = object_section(object, ".gnu.linkonce.this_module");
	struct place module = { .kind = PLACE_MEMORY,
				.type = kernel_type(access->resolver, "struct module",
						    access->error) };

	if (!own || locate_is_per_cpu(object, own->address))
		return fail(access->error, "%s has no struct module", object_path(object));
	if (!module.type || !locate_kernel_address(access, object, own->address, &module.operand) ||
	    !load_member(access, module, "percpu", value))
		return false;
	*value = ir_offset(access->builder, *value,
			   (s64)(address - object_section(object, per_cpu_section)->address));
	return true;
}

bool locate_kernel_address(struct access *access, struct object *object, u64 address,
			   struct operand *value)
{
	const struct object_section *section = object_section_at(object, address);
	struct place module;

	if (object_kind(object) == OBJECT_MODULE && locate_is_per_cpu(object, address))
		return locate_module_per_cpu(access, object, address, value);
	/* A script for another kernel is only checked or listed. */
	if (!objects_are_live(resolver_objects(access->resolver)) ||
	    locate_in_kernel(access->resolver, object, address, &address, access->error)) {
		*value = ir_constant((s64)address);
		return true;
	}
	if (object_kind(object) != OBJECT_MODULE || !section ||
	    objects_module_is_loaded(object_name(object)) ||
	    !search_modules(access, object_name(object), &module) ||
	    !search_sections(access, module, section->name, value))
		return false;
	*value = ir_offset(access->builder, *value, (s64)(address - section->address));
	return true;
}
