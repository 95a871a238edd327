#include "debuginfo/code/site.h"

struct code_site *code_site_copy(const struct code_site *model)
{
	return arena_copy(object_arena(model->object), model, sizeof(*model));
}

struct code_site code_site_describe(struct body *body, const struct code_scope *function,
				    u64 address, u32 view)
{
	Dwarf_Die die = function->die;

	return (struct code_site){
		.object = body->object,
		.address = address,
		.moment = MOMENT_INSIDE,
		.function = function->name,
		.file = function->file,
		.line = function->line,
		.is_inline = function->parent != NULL,
		.is_exported = die_flag(&die, DW_AT_external),
		.body = body,
		.scope = body_scope_at(body, address, function),
		.values_address = address,
		.view = view,
	};
}

struct code_site *code_site_inside(struct body *body, const struct code_scope *function,
				   u64 address, u32 view)
{
	struct code_site site = code_site_describe(body, function, address, view);

	return code_site_copy(&site);
}

struct code_site *code_site_of_symbol(struct object *object, const char *name, u64 address)
{
	const struct object_symbol *symbol = object_symbol_at(object, address);

	return code_site_copy(&(struct code_site){ .object = object,
						   .address = address,
						   .moment = MOMENT_ENTRY,
						   .function = name,
						   .begins_call = true,
						   .is_exported = symbol && symbol->is_global,
						   .values_address = address });
}

struct code_site *code_site_of_body(struct body *body)
{
	struct code_site *site = code_site_inside(body, body->function, body->function->entry, 0);

	site->moment = MOMENT_ENTRY;
	site->scope = body->function;
	site->begins_call = true;
	return site;
}
