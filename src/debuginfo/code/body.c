#include "debuginfo/code/body.h"

enum {
	PADDING_LIMIT = 8, /* instructions */
	NESTING_LIMIT = 256
};

bool scope_same_function(const struct code_scope *a, const struct code_scope *b)
{
	return a->file == b->file && a->line == b->line && streq(a->name, b->name);
}

u64 scope_identity(const struct code_scope *function)
{
	return hash_string(hash_number((uintptr_t)function->file, function->line), function->name);
}

static u64 find_entry(struct code_scope *scope)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr entry;
	Dwarf_Word distance;
	/* The first range is the hot one; a cold part may well have the lower address. */
	u64 first = scope->ranges.count ? scope->ranges.items[0].start : 0;

	if (!dwarf_attr(&scope->die, DW_AT_entry_pc, &attribute))
		return first || dwarf_lowpc(&scope->die, &entry) ? first : entry;
	if (dwarf_formaddr(&attribute, &entry) == 0)
		return entry;
	return dwarf_formudata(&attribute, &distance) == 0 ? first + distance : first;
}

/* A tail that was inlined back shows as a call from the function's own declaration. */
static bool is_inlined_tail(struct object *object, struct code_scope *scope)
{
	u64 line = die_number(&scope->die, DW_AT_call_line, 0);

	if (!line)
		return scope_same_function(scope, scope->parent->function);
	return line == (u64)scope->line && scope_same_function(scope, scope->parent->function) &&
	       die_number(&scope->die, DW_AT_call_column, 0) == (u64)scope->column &&
	       die_file(object, &scope->die, DW_AT_call_file) == scope->file;
}

static void describe_function(struct body *body, struct code_scope *scope)
{
	Dwarf_Die *die = &scope->die;

	scope->function = scope;
	scope->name = dwarf_diename(die) ?: "";
	scope->file = die_file(body->object, die, DW_AT_decl_file);
	scope->line = (int)die_number(die, DW_AT_decl_line, 0);
	scope->column = (int)die_number(die, DW_AT_decl_column, 0);
	scope->entry = find_entry(scope);
	scope->entry_view = die_number(die, DW_AT_GNU_entry_view, scope->parent ? VIEW_LAST : 0);
	if (scope->parent)
		scope->is_tail = body->unit->is_from_gcc && is_inlined_tail(body->object, scope);
}

static bool has_location_list(Dwarf_Die *die)
{
	Dwarf_Attribute location;

	return dwarf_attr(die, DW_AT_location, &location) &&
	       (location.form == DW_FORM_sec_offset || location.form == DW_FORM_loclistx);
}

/*
 * Whether clang compiled this C++ without optimising. Such code can have location lists too, but
 * clang lists a function's calls only when it optimises.
 */
static bool is_plain_clang(const struct body *body)
{
	Dwarf_Die die = body->scopes.items[0]->die;

	return !body->unit->is_from_gcc && body->unit->language == LANGUAGE_CPLUSPLUS &&
	       !die_flag(&die, DW_AT_call_all_calls) && !die_flag(&die, DW_AT_GNU_all_call_sites);
}

/* An aggregate that Rust passes by reference has a location list even in unoptimised code. */
static bool is_rust_aggregate(const struct body *body, Dwarf_Die *variable)
{
	Dwarf_Die type;

	return !body->unit->is_from_gcc && body->unit->language == LANGUAGE_OTHER &&
	       dwarf_tag(variable) == DW_TAG_formal_parameter &&
	       die_reference(variable, DW_AT_type, &type) && dwarf_tag(&type) != DW_TAG_base_type &&
	       dwarf_tag(&type) != DW_TAG_pointer_type;
}

static struct code_scope *add_scope(struct body *body, Dwarf_Die *die,
				    const struct code_scope *parent, unsigned depth)
{
	struct arena *arena = body->arena;
	struct code_scope *scope = arena_new(arena, struct code_scope);

	*scope = (struct code_scope){ .die = *die, .parent = parent, .number = body->scopes.count };
	die_ranges(die, arena, &scope->ranges);
	if (parent && dwarf_tag(die) != DW_TAG_inlined_subroutine)
		scope->function = parent->function;
	else
		describe_function(body, scope);
	vec_push_in(arena, &body->scopes, scope);

	die_for_each_child(child, die) {
		switch (dwarf_tag(child)) {
		case DW_TAG_inlined_subroutine:
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
			if (depth < NESTING_LIMIT)
				add_scope(body, child, scope, depth + 1);
			break;
		case DW_TAG_call_site:
		case DW_TAG_GNU_call_site:
			body->is_optimised = true;
			break;
		case DW_TAG_formal_parameter:
		case DW_TAG_variable:
			body->is_optimised = body->is_optimised ||
					     (has_location_list(child) && !is_plain_clang(body) &&
					      !is_rust_aggregate(body, child));
			break;
		default:
			break;
		}
	}
	return scope;
}

/* Go records no declaration line, and the assembler no file either. The first row supplies them. */
static void declare_by_first_row(struct body *body, struct code_scope *function)
{
	const struct row *row = body_row_at(body, function->entry);

	if (row && (!function->file || function->file == row->file)) {
		function->file = row->file;
		function->line = row->line;
	}
}

/* The first instruction from @address on that is no nop or landing pad. */
static u64 skip_padding(struct object *object, u64 address)
{
	struct instruction instruction;

	for (int i = 0;
	     i < PADDING_LIMIT && flow_instruction(object, address, &instruction) &&
	     (instruction.kind == INSTRUCTION_NOP || instruction.kind == INSTRUCTION_LANDING_PAD);
	     i++)
		address += instruction.length;
	return address;
}

/* Extends the function over leading nops, such as arm64's for ftrace. GCC's DWARF omits them. */
static void include_padding(struct object *object, struct code_scope *function,
			    const struct object_symbol *symbol)
{
	if (!symbol || !symbol->size || symbol->address == function->entry ||
	    skip_padding(object, symbol->address) < function->entry)
		return;
	vec_for_each(range, &function->ranges) {
		if (range->start == function->entry)
			range->start = function->entry = symbol->address;
	}
}

struct body *body_read(struct object *object, Dwarf_Die *die, struct arena *arena)
{
	struct body *body = arena_new(arena, struct body);

	body->arena = arena;
	body->object = object;
	body->unit = unit_of(object, die);
	body->is_optimised = body->unit->is_optimised;

	struct code_scope *function = add_scope(body, die, NULL, 0);
	const struct object_section *section = object_section_at(object, function->entry);

	if (!section || !section->is_code || !ranges_contain(&function->ranges, function->entry))
		return NULL;
	body->function = function;
	/* LLVM says this only when it optimises. GCC always does. */
	body->is_optimised |= !body->unit->is_from_gcc && die_flag(die, DW_AT_call_all_calls);
	if (!function->line)
		declare_by_first_row(body, function);

	const struct object_symbol *symbol = object_symbol_at(object, function->entry);

	include_padding(object, function, symbol);

	const char *name = symbol && symbol->address == function->entry ? symbol->name : "";
	const char *additions = name + symbol_stem_length(name);

	function->is_tail = symbol_is_fragment(name);
	body->is_clone = function->is_tail || strstr(additions, ".isra") ||
			 strstr(additions, ".constprop") ||
			 die_number(die, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal;
	return body;
}

struct body *body_of(struct object *object, Dwarf_Die *die)
{
	struct map *bodies = object_map(object, "bodies");
	struct body *body = map_get_number(bodies, (uintptr_t)die->addr);

	if (!body && (body = body_read(object, die, object_arena(object))))
		*map_put_number(bodies, (uintptr_t)die->addr) = body;
	return body;
}

static struct body *find_described(struct object *object, u64 address)
{
	struct dwarf_unit *unit = unit_at(object, address);

	if (!unit)
		return NULL;
	unit_find_functions(unit);
	vec_for_each(die, &unit->functions) {
		struct body *body = dwarf_haspc(die, address) > 0 ? body_of(object, die) : NULL;

		if (body)
			return body;
	}
	return NULL;
}

struct body *body_at(struct object *object, u64 address)
{
	struct body *body = find_described(object, address);

	if (!body && skip_padding(object, address) != address)
		body = find_described(object, skip_padding(object, address));
	return body && ranges_contain(&body->function->ranges, address) ? body : NULL;
}

const struct flow *body_flow(struct body *body)
{
	if (!body->has_flow)
		body->flow = flow_decode(body->object, &body->function->ranges, body->arena);
	body->has_flow = true;
	return body->flow;
}

void body_find_rows(struct body *body)
{
	const struct rows *rows = unit_rows(body->unit);

	if (body->has_rows)
		return;
	body->has_rows = true;
	vec_for_each(range, &body->function->ranges) {
		for (size_t i = rows_search(rows, range->start);
		     i < rows->count && rows->items[i].address < range->end; i++) {
			const struct row *row = &rows->items[i];
			bool is_empty = i + 1 < rows->count && row[1].address == row->address;

			if (row->file && row->line > 0 && (row->is_statement || !is_empty))
				vec_push_in(body->arena, &body->rows, row);
		}
	}
}

bool body_marks_statements(const struct body *body)
{
	return body->is_optimised && body->unit->is_from_gcc &&
	       body->unit->language != LANGUAGE_ASSEMBLY;
}

const struct code_scope *body_scope_at(const struct body *body, u64 address,
				       const struct code_scope *function)
{
	const struct code_scope *found = function ? function : body->function;

	for (size_t first = found->number, i = first; i < body->scopes.count; i++) {
		const struct code_scope *scope = body->scopes.items[i];

		if (i > first && scope->parent->number < first)
			break; /* past the last that is inside it */
		if ((!function || scope->function == function) &&
		    ranges_contain(&scope->ranges, address))
			found = scope;
	}
	return found;
}

const struct row *body_row_at(struct body *body, u64 address)
{
	const struct rows *rows = unit_rows(body->unit);
	size_t after = rows_search(rows, address + 1);

	return after && rows->items[after - 1].file ? &rows->items[after - 1] : NULL;
}
