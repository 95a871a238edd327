/* Makes single sites: entries and exact addresses. search.c finds the sites of a query. */
#include "debuginfo/search/code_site.h"

#include "debuginfo/search/obstacles.h"
#include "debuginfo/variable/variables.h"

/* Where the compiler says that the prologue ends, or else where the second row begins; or 0. */
static u64 find_prologue_end(struct body *body)
{
	const struct row *second = NULL;

	body_find_rows(body);
	vec_for_each(row, &body->rows) {
		if ((*row)->ends_prologue)
			return (*row)->address;
	}
	vec_for_each(each, &body->rows) {
		const struct row *row = *each, *first = body->rows.items[0];

		if (row->address == body->function->entry)
			continue;
		/*
		 * GCC gives the stack protector the position of the opening brace, and a
		 * variable-length array has rows of its own. Both can come before the parameters
		 * are stored.
		 */
		if (row->line > first->line ||
		    (row->line == first->line && row->column > first->column))
			return row->address;
		second = second ?: row;
	}
	return second ? second->address : 0;
}

static bool is_loop_head(struct body *body, u64 address)
{
	const struct flow *flow = body_flow(body);
	ssize_t index = flow ? flow_find(flow, address) : -1;

	return index >= 0 && flow->is_target[index];
}

/* Even unoptimised, rustc locates a parameter that is passed by address only after the prologue. */
static bool lacks_parameter_until_prologue(const struct code_site *site)
{
	struct body *body = site->body;
	struct instruction instruction;

	if (body->unit->language != LANGUAGE_OTHER || !variables_count_missing(site))
		return false;

	u64 at = body->function->entry, end = find_prologue_end(body);

	while (at < end && flow_instruction(body->object, at, &instruction) &&
	       !instruction_is_branch(instruction.kind))
		at += instruction.length;
	return at == end && !is_loop_head(body, end);
}

struct code_site *code_site_entering(struct body *body)
{
	struct code_site *site = code_site_of_body(body);
	/* Go starts a function over again after growing its stack, which the prologue checks. */
	bool is_go = body->unit->language == LANGUAGE_GO;

	if (!is_go && (body->is_optimised ||
		       !(variables_await_prologue(site) || lacks_parameter_until_prologue(site))))
		return site;

	u64 address = find_prologue_end(body);

	if (is_go && address && !body_row_at(body, address)->ends_prologue)
		return site;
	if (address && (is_go || !is_loop_head(body, address) || variables_count_missing(site))) {
		site->moment = MOMENT_INSIDE;
		site->address = site->values_address = address;
		site->view = VIEW_LAST;
	}
	return site;
}

static int line_at(struct body *body, u64 address)
{
	const struct row *row = body_row_at(body, address);

	return row ? row->line : 0;
}

/* Without markers, a copy's first instruction may be the one that works out its parameter. */
struct code_site *code_site_entering_copy(struct body *body, const struct code_scope *copy)
{
	struct code_site *best = code_site_inside(body, copy, copy->entry, copy->entry_view);
	size_t missing = body_marks_statements(body) ? 0 : variables_count_missing(best);
	struct instruction instruction;

	for (u64 at = copy->entry; missing && flow_instruction(body->object, at, &instruction) &&
				   instruction.kind == INSTRUCTION_PLAIN;) {
		at += instruction.length;
		if (!ranges_contain(&copy->ranges, at) || is_loop_head(body, at) ||
		    line_at(body, at) != line_at(body, copy->entry))
			break;

		struct code_site *later = code_site_inside(body, copy, at, VIEW_LAST);

		if (variables_count_missing(later) < missing) {
			best = later;
			missing = variables_count_missing(later);
		}
	}
	best->begins_call = true;
	return best;
}

struct code_site *code_site_first(struct body *body)
{
	struct code_site *site = code_site_of_body(body);

	obstacles_avoid(site);
	return site;
}

static bool begins_instruction(struct object *object, struct body *body,
			       const struct object_symbol *symbol, u64 address)
{
	const struct row *row = body ? body_row_at(body, address) : NULL;
	struct range range = { symbol ? symbol->address : 0,
			       symbol ? symbol->address + symbol->size : 0 };
	const struct flow *flow =
		body ? body_flow(body) :
		       flow_decode(object, &(struct ranges){ &range, 1, 1 }, object_arena(object));

	return address == range.start || (row && row->address == address) ||
	       (flow && flow_find(flow, address) >= 0);
}

static struct code_site *site_in_body(struct body *body, u64 address)
{
	const struct row *row = body_row_at(body, address);
	const struct code_scope *function = body_scope_at(body, address, NULL)->function;
	struct code_site *site = code_site_inside(body, function, address, VIEW_LAST);

	if (row) {
		site->file = row->file;
		site->line = row->line;
	}
	if (address == body->function->entry && !site->is_inline)
		site->moment = MOMENT_ENTRY;
	return site;
}

struct code_site *code_site_at(struct object *object, u64 address, bool is_function,
			       struct error *error)
{
	const struct object_section *section = object_section_at(object, address);
	const struct object_symbol *symbol = object_symbol_at(object, address);
	struct body *body = body_at(object, address);
	struct code_site *site;

	if (!section || !section->is_code || (!body && !symbol))
		return fail_with(NULL, error, 0, "%s has no function at %#" PRIx64,
				 object_name(object), address);
	if (!is_function && !begins_instruction(object, body, symbol, address))
		return fail_with(NULL, error, 0,
				 "no instruction of %s is known to begin at %#" PRIx64,
				 body ? body->function->name : symbol->name, address);
	if (body) {
		site = is_function ? code_site_entering(body) : site_in_body(body, address);
	} else {
		site = code_site_of_symbol(object, symbol->name,
					   is_function ? symbol->address : address);
		site->moment = site->address == symbol->address ? MOMENT_ENTRY : MOMENT_INSIDE;
	}
	if (is_function)
		obstacles_avoid(site);
	else
		obstacles_check(site);
	return site;
}
