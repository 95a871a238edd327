/* Finds the source location of an entry in the kernel's tables of events. */
#include <ctype.h>

#include "debuginfo/code/statements.h"
#include "debuginfo/search/obstacles.h"
#include "event/table.h"

enum {
	MOVE_LIMIT = 64 /* bytes that a site may have been moved, to get past an obstacle */
};

struct event_origin {
	const struct code_scope *function;
	int line;
};

struct event_origins {
	struct event_origin *items;
	size_t count, capacity;
};

static void add_origin(struct event_origins *origins, const struct code_scope *function, int line)
{
	vec_for_each(origin, origins) {
		if (scope_same_function(origin->function, function) && origin->line == line)
			return;
	}
	vec_push(origins, (struct event_origin){ function, line });
}

static bool lands_at(struct code_site *site, u64 address)
{
	obstacles_avoid(site);
	return site->address == address;
}

static void add_statements(struct body *body, const struct code_scope *function, u64 address,
			   struct event_origins *origins)
{
	struct statements statements = {};

	statements_of(body, function, &statements);
	vec_for_each(statement, &statements) {
		const struct row *row = statement->row;

		if (address - row->address <= MOVE_LIMIT &&
		    lands_at(code_site_inside(body, function, row->address, row->view), address))
			add_origin(origins, function, row->line);
	}
	vec_free(&statements);
}

/* Adds the functions and the lines whose sites are at @address, outermost first. */
static void find_origins(struct body *body, u64 address, struct event_origins *origins)
{
	AUTO_FREE bool *is_near = xcalloc(body->scopes.count, sizeof(bool));

	if (address == body->function->entry || lands_at(code_site_entering(body), address))
		add_origin(origins, body->function, body->function->line);
	body_find_rows(body);
	for (size_t i = 0; i < body->rows.count; i++) {
		if (address - body->rows.items[i]->address <= MOVE_LIMIT)
			is_near[statement_owner(body, i)->number] = true;
	}
	vec_for_each(each, &body->scopes) {
		const struct code_scope *scope = *each;

		if (scope == scope->function && scope->parent && scope->entry == address)
			add_origin(origins, scope, scope->line);
		if (is_near[scope->number])
			add_statements(body, scope, address, origins);
	}
}

/* Whether @name is what an event at @origin is called by default, perhaps with a number. */
static bool is_named_after(struct arena *arena, const char *name, const struct event_origin *origin)
{
	int line = origin->line - origin->function->line;
	const char *usual = event_default_name(arena, origin->function->name,
					       line ? arena_printf(arena, "_L%d", line) : "");

	if (!starts_with(name, usual))
		return false;
	name += strlen(usual);
	return !name[0] || (name[0] == '_' && isdigit((u8)name[1]));
}

static void add_point(struct text *text, const struct code_scope *function, int line)
{
	text_add_string(text, function->name);
	if (line != function->line)
		text_printf(text, ":%d", line - function->line);
	if (function->file)
		text_printf(text, "@%s", function->file);
}

static bool describe_lines(struct arena *arena, struct body *body, u64 address, const char *name,
			   struct text *text)
{
	struct event_origins origins = {};

	find_origins(body, address, &origins);
	vec_for_each(origin, &origins) {
		if (is_named_after(arena, name, origin)) {
			origins.items[0] = *origin;
			origins.count = 1;
			break;
		}
	}
	vec_for_each(origin, &origins) {
		text_add_string(text, origin == origins.items ? "" : " or ");
		add_point(text, origin->function, origin->line);
	}
	bool is_described = origins.count > 0;

	vec_free(&origins);
	return is_described;
}

static bool returns_there(struct object *object, const struct event_entry *entry, u64 address)
{
	struct instruction instruction;

	return entry->is_return || (strstr(entry->name, "__return") &&
				    flow_instruction(object, address, &instruction) &&
				    instruction.kind == INSTRUCTION_RETURN);
}

static bool describe_address(struct arena *arena, struct object *object, u64 address,
			     const struct event_entry *entry, struct text *text)
{
	const struct object_symbol *symbol = object_symbol_at(object, address);
	struct body *body = body_at(object, address);
	const struct row *row = body ? body_row_at(body, address) : NULL;

	if (!symbol && !body)
		return false;
	if (returns_there(object, entry, address)) {
		text_printf(text, "%s%%return", body ? body->function->name : symbol->name);
		if (body && body->function->file)
			text_printf(text, "@%s", body->function->file);
	} else if (!body || !describe_lines(arena, body, address, entry->name, text)) {
		if (!symbol)
			return false;
		text_add_string(text, symbol->name);
		if (address != symbol->address)
			text_printf(text, "+%" PRIu64, address - symbol->address);
		if (row)
			text_printf(text, ", within %s:%d", row->file, row->line);
	}
	return true;
}

/* Rewrites a place in the running kernel as an offset in its symbol, and finds its module. */
static void find_enclosing_symbol(struct event_entry *entry)
{
	struct error ignored;
	struct kallsyms *kallsyms = kallsyms_running(&ignored);
	const struct kernel_symbol *base =
		kallsyms && entry->symbol ? kallsyms_find(kallsyms, entry->symbol) : NULL;

	while (base && entry->object && !streq(base->module ?: "", entry->object))
		base = base->namesake;
	if (!kallsyms || (entry->symbol && !base))
		return;
	u64 address = (base ? base->address : 0) + entry->offset;
	const struct kernel_symbol *enclosing = kallsyms_at(kallsyms, address);

	if (!enclosing || (base && enclosing->address == base->address))
		enclosing = base;
	/* The kernel hashes a bare address when it lists it, so it may not be in any code. */
	if (enclosing && kernel_symbol_is_code(enclosing)) {
		entry->object = enclosing->module;
		entry->symbol = enclosing->name;
		entry->offset = address - enclosing->address;
	}
}

static bool describe_in_kernel(struct arena *arena, struct objects *objects,
			       const struct event_entry *entry, struct text *text)
{
	struct error ignored;
	struct object *object = entry->object ? objects_module(objects, entry->object, &ignored) :
						objects_kernel(objects, &ignored);
	const struct object_symbol *symbol =
		object && entry->symbol ? object_unique_symbol(object, entry->symbol) : NULL;

	return symbol &&
	       describe_address(arena, object, symbol->address + entry->offset, entry, text);
}

static bool describe_in_program(struct arena *arena, struct objects *objects,
				const struct event_entry *entry, struct text *text)
{
	struct error ignored;
	struct object *object = objects_open(objects, entry->object, &ignored);
	u64 address;

	return object && object_address_of_offset(object, entry->offset, &address) &&
	       describe_address(arena, object, address, entry, text);
}

void event_describe_origin(struct arena *arena, struct objects *objects,
			   const struct event_entry *entry, struct text *text)
{
	struct event_entry restated = *entry;
	bool is_described = entry->kind == OBJECT_PROGRAM ?
				    describe_in_program(arena, objects, entry, text) :
				    describe_in_kernel(arena, objects, entry, text);

	if (!is_described && entry->kind != OBJECT_PROGRAM) {
		find_enclosing_symbol(&restated);
		is_described = describe_in_kernel(arena, objects, &restated, text);
	}
	if (!is_described) {
		if (restated.symbol)
			text_add_string(text, restated.symbol);
		if (restated.offset || !restated.symbol)
			text_printf(text, restated.symbol ? "+%" PRIu64 : "%#" PRIx64,
				    restated.offset);
		text_add_string(text, restated.is_return ? "%return" : "");
	}
	if (restated.object)
		text_printf(text, " in %s", restated.object);
}
