/* The values of variables, from a snapshot of the registers and the stack. */
#include "debuginfo/search/code_site.h"
#include "debuginfo/variable/variables.h"
#include "why/inquiry/source.h"

static bool read_stack(const struct snapshot *snapshot, u64 address, u64 size, u64 *value)
{
	u64 offset = address - snapshot->registers[STACK_POINTER];

	if (!snapshot->is_observed || size > sizeof(*value) ||
	    offset > sizeof(snapshot->stack) - size)
		return false;

	/* The kprobe reads nothing from beyond the top of the stack, which is 16 KiB or more. */
	if ((address + size - 1) >> 14 != snapshot->registers[STACK_POINTER] >> 14)
		return false;
	*value = 0;
	memcpy(value, (const u8 *)snapshot->stack + offset, size);
	return true;
}

static bool evaluate(const struct snapshot *snapshot, const struct term *term, u64 *value)
{
	u64 a, b;

	switch (term->kind) {
	case TERM_CONSTANT:
		*value = term->number;
		return true;
	case TERM_REGISTER:
		if (term->number >= GENERAL_REGISTERS)
			return false;
		*value = snapshot->registers[term->number];
		return snapshot->known >> term->number & 1;
	case TERM_READ:
		return evaluate(snapshot, term->a, &a) &&
		       read_stack(snapshot, a, term->number, value);
	case TERM_BINARY:
		if (!evaluate(snapshot, term->a, &a) || !evaluate(snapshot, term->b, &b))
			return false;
		*value = ir_evaluate(term->opcode, a, b);
		return true;
	case TERM_CHOICE:
		return evaluate(snapshot, term->a, &a) &&
		       evaluate(snapshot, a ? term->b : term->c, value);
	default:
		return false;
	}
}

/* A struct of one number, such as kuid_t, counts as that number. */
static const struct type *scalar_of(const struct type *type)
{
	type = type_complete(type);
	while (type->kind == CTYPE_STRUCT && type_members(type)->count == 1 &&
	       !type_members(type)->items[0].bit_size)
		type = type_complete(type_members(type)->items[0].type);
	return type_size(type) - 1 < sizeof(u64) &&
			       (type->kind == CTYPE_INTEGER || type->kind == CTYPE_ENUM ||
				type->kind == CTYPE_POINTER) ?
		       type :
		       NULL;
}

static const char *format_value(struct arena *arena, const struct type *type, u64 bits)
{
	unsigned unused = 64 - 8 * type_size(type);
	s64 number =
		type->is_signed ? (s64)(bits << unused) >> unused : (s64)(bits << unused >> unused);

	if (type->kind == CTYPE_ENUM)
		vec_for_each(member, type_members(type))
			if (member->value == number)
				return member->name;
	if (type->kind == CTYPE_POINTER && !number)
		return "NULL";
	if (type->kind == CTYPE_POINTER || (!type->is_signed && (u64)number > UINT16_MAX))
		return arena_printf(arena, "%#" PRIx64, number);
	return arena_printf(arena, "%" PRId64, number);
}

static const char *value_of(struct arena *arena, const struct code_site *site,
			    const struct code_variable *variable, const struct snapshot *snapshot)
{
	const struct type *type = variable->type ? scalar_of(variable->type) : NULL;
	struct location location = variable_locate(site, variable);
	const struct location_piece *piece = location.pieces.items;
	u64 bits;

	if (!type || location.pieces.count != 1 || !piece->term ||
	    (piece->bit_size && piece->bit_size < 8 * type_size(type)) ||
	    !evaluate(snapshot, piece->term, &bits) ||
	    (piece->is_in_memory && !read_stack(snapshot, bits, type_size(type), &bits)))
		return NULL;
	return format_value(arena, type, bits);
}

static void add_values(struct kernel_source *source, const struct code_site *innermost,
		       const struct code_scope *function, const struct snapshot *snapshot,
		       struct shown_variables *shown)
{
	AUTO_VEC struct variables variables = {};
	const struct code_site *site = code_site_inside(innermost->body, function,
							innermost->values_address, innermost->view);

	if (function->parent)
		add_values(source, innermost, function->parent->function, snapshot, shown);
	variables_list(site, &variables);
	vec_for_each(variable, &variables) {
		/* Those that begin with two underscores belong to macros. */
		const char *value = starts_with(variable->name, "__") ?
					    NULL :
					    value_of(&source->arena, site, variable, snapshot);

		if (value)
			vec_push_in(
				&source->arena, shown,
				(struct shown_variable){ function->name, variable->name, value });
	}
}

struct shown_variables kernel_source_values(struct kernel_source *source, u64 address,
					    const struct snapshot *snapshot)
{
	struct shown_variables shown = {};
	struct object *object = kernel_names_object(source->memory->names, address, &address);
	struct body *body = object ? body_at(object, address) : NULL;
	const struct code_scope *scope = body ? body_scope_at(body, address, NULL) : NULL;

	if (scope)
		add_values(source, code_site_inside(body, scope->function, address, VIEW_LAST),
			   scope->function, snapshot, &shown);
	return shown;
}
