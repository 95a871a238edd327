/*
 * Works out where a variable is at a site. The DWARF usually says. At an entry it may not be valid
 * yet, and the calling convention is used instead.
 */
#include "arch/registers.h"
#include "base/reader.h"
#include "debuginfo/variable/call_values.h"
#include "debuginfo/variable/clones.h"
#include "debuginfo/variable/convention_go.h"
#include "debuginfo/variable/variables_private.h"

enum {
	PADDING_LIMIT = 8 /* instructions that a function may begin with and that change nothing */
};

/* The pairs of view numbers that go with the entries of a location list, if GCC wrote any. */
static struct reader find_views(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Half version = 0;
	Dwarf_Die root;
	u8 offset_size = 0;

	if (!dwarf_attr(die, DW_AT_GNU_locviews, &attribute) ||
	    attribute.form != DW_FORM_sec_offset)
		return (struct reader){ .failed = true };
	dwarf_cu_die(die->cu, &root, &version, NULL, NULL, &offset_size, NULL, NULL);

	struct bytes lists = dwarf_section(dwarf_cu_getdwarf(die->cu),
					   version < 5 ? ".debug_loc" : ".debug_loclists");
	struct reader views = { lists.start, lists.start + lists.size, false };
	u64 offset = 0;

	/* The scanner has checked that the value is there; libdw would add a base to it. */
	memcpy(&offset, attribute.valp, MIN(offset_size, sizeof(offset)));
	reader_skip(&views, offset);
	return views;
}

struct expression {
	Dwarf_Op *operations;
	size_t count;
};

/*
 * Several statements can begin at one address, with a variable changing between them although no
 * instruction runs. Views tell which value goes with which. A variable that has had no value yet
 * may show the first that it gets at the address, as it would in a debugger.
 */
static struct location evaluate_at(const struct code_site *site, Dwarf_Die *die,
				   Dwarf_Attribute *attribute, u64 address, u64 view)
{
	struct reader views = find_views(die);
	struct expression expression, chosen = {};
	Dwarf_Addr base, start, end;
	bool is_first = true;

	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(attribute, at, &base, &start, &end, &expression.operations,
				      &expression.count)) > 0;
	     is_first = false) {
		u64 start_view = views.failed ? 0 : reader_leb(&views);
		u64 end_view = views.failed ? 0 : reader_leb(&views);
		bool has_begun = start < address || (start == address && start_view <= view);

		if (has_begun && (address < end || (address == end && view < end_view))) {
			chosen = expression;
			break;
		}
		if (is_first && start == address && !has_begun)
			chosen = expression;
	}
	return location_evaluate(site, attribute, chosen.operations, chosen.count);
}

static struct location locate_by_dwarf(const struct code_site *site, Dwarf_Die *die, u64 address,
				       u32 view)
{
	const struct code_site nowhere = { .object = site->object, .moment = MOMENT_INSIDE };
	Dwarf_Attribute attribute;
	Dwarf_Die origin = *die;

	if (location_attribute(die, DW_AT_location, &attribute))
		return evaluate_at(site, die, &attribute, address, view);
	if (dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
		return location_of_constant(site->object, &attribute);
	/* A static local is located once, for all the copies of its function. */
	if (dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin) &&
	    dwarf_attr(&origin, DW_AT_location, &attribute) && !has_location_list(&origin))
		return evaluate_at(&nowhere, &origin, &attribute, address, view);
	return (struct location){};
}

/* The one expression that locates @die throughout its function; or none. */
static struct expression only_expression(Dwarf_Die *die, Dwarf_Attribute *attribute)
{
	struct expression expression;

	if (dwarf_getlocation(location_attribute(die, DW_AT_location, attribute),
			      &expression.operations, &expression.count))
		return (struct expression){};
	return expression;
}

/* Whether it is an argument register. A location based on one is already valid at the entry. */
static bool is_argument_register(struct object *object, u64 number)
{
	const struct machine *machine = machine_find(object_machine(object));

	for (unsigned i = 0; machine && i < machine->argument_count; i++)
		if (machine->arguments[i] == number)
			return true;
	return false;
}

/* Whether the DWARF gives one place for the whole function, and that is in its frame. */
static bool lives_in_frame(struct object *object, Dwarf_Die *die)
{
	struct expression expression = only_expression(die, &(Dwarf_Attribute){});
	u8 atom = expression.count ? expression.operations->atom : 0;

	return atom == DW_OP_fbreg || atom == DW_OP_bregx ||
	       (atom >= DW_OP_breg0 && atom <= DW_OP_breg31 &&
		!is_argument_register(object, atom - DW_OP_breg0));
}

/*
 * An address at which the frame is fully set up, or 0. LLVM's frame base is a register, which is
 * valid only there. A shrink-wrapped function has no frame yet at the end of its prologue.
 */
static u64 find_whole_frame(struct body *body)
{
	struct code_site site = { .object = body->object, .moment = MOMENT_INSIDE };
	const struct machine *machine = machine_find(object_machine(body->object));
	u64 end = 0, base;
	s64 depth;

	if (body->unit->is_from_gcc)
		return body->function->entry;
	body_find_rows(body);
	for (size_t i = 0; i < body->rows.count; i++) {
		site.values_address = body->rows.items[i]->address;
		if (!term_is_register_offset(location_frame_address(&site), &base, &depth))
			return 0;

		bool has_frame = base != machine->sp || depth > machine->return_address_size;

		if (body->rows.items[i]->ends_prologue && !end && has_frame)
			return site.values_address;
		if (end && has_frame)
			return 0;
		end = end ?: body->rows.items[i]->ends_prologue ? site.values_address : 0;
	}
	return end;
}

/* Whether a parameter stays in the caller's frame, and at what offset from the frame address. */
static bool lives_in_caller_frame(const struct code_site *site, Dwarf_Die *die, s64 *offset)
{
	struct code_site later = *site;
	u64 base, frame_base;
	s64 frame_offset;

	later.moment = MOMENT_INSIDE;
	later.values_address = find_whole_frame(site->body);

	struct location home = locate_by_dwarf(&later, die, later.values_address, 0);
	const struct location_piece *piece = home.pieces.items;

	if (!later.values_address || home.pieces.count != 1 || !piece->is_in_memory ||
	    piece->bit_size || !term_is_register_offset(piece->term, &base, offset) ||
	    !term_is_register_offset(location_frame_address(&later), &frame_base, &frame_offset))
		return false;
	*offset -= frame_offset;
	return base == frame_base && *offset >= 0;
}

static bool is_never_passed(const struct code_site *site, const struct code_variable *variable)
{
	Dwarf_Die die = variable->die;
	s64 offset;

	return variable->is_parameter && !site->body->unit->is_from_gcc &&
	       lives_in_frame(site->object, &die) && lives_in_caller_frame(site, &die, &offset) &&
	       clone_ignores_stack(site->body, offset, type_size(variable->type));
}

static bool is_padding(struct object *object, const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_NOP ||
	       instruction->kind == INSTRUCTION_LANDING_PAD ||
	       (instruction->kind == INSTRUCTION_CALL && object_kind(object) != OBJECT_PROGRAM &&
		object_machine(object) == EM_X86_64);
}

static bool is_partial(const struct location *location, const struct type *type)
{
	u64 bits = 0;

	vec_for_each(piece, &location->pieces)
		bits += piece->term ? piece->bit_size : 0;
	return bits && bits < 8 * type_size(type);
}

/* The DWARF may have only those members that the function uses, although the call passed all. */
static struct location complete(const struct code_site *site, const struct code_variable *variable,
				const struct location *partial)
{
	struct location whole = call_locate_parameter(site, variable->name, true);

	/* LLVM's callers may skip either register of a pair. */
	if (whole.pieces.count > 1 &&
	    clone_kind_at(site->object, site->values_address) != CLONE_NONE)
		return *partial;
	return location_exists(&whole) ? whole : *partial;
}

static struct location locate_at_entry(const struct code_site *site,
				       const struct code_variable *variable)
{
	Dwarf_Die die = variable->die, function = site->body->function->die;
	u64 address = site->values_address;
	bool is_in_frame = lives_in_frame(site->object, &die);
	struct location location = {};
	struct instruction instruction;
	s64 offset;

	if (!is_in_frame)
		location = locate_by_dwarf(site, &die, address, site->view);
	if (!variable->is_parameter || location.is_in_vector_register)
		return location;
	/* Location lists may begin only after the room that is left for ftrace. */
	for (int i = 0;
	     i < PADDING_LIMIT && !location_exists(&location) && has_location_list(&die) &&
	     flow_instruction(site->object, address, &instruction) &&
	     is_padding(site->object, &instruction);
	     i++) {
		address += instruction.length;
		location = locate_by_dwarf(site, &die, address, 0);
	}
	if (location_exists(&location))
		return is_partial(&location, variable->type) ? complete(site, variable, &location) :
							       location;
	/* A static function's callers need not pass what it does not use. */
	if (is_in_frame || die_flag(&function, DW_AT_external))
		location = call_locate_parameter(site, variable->name,
						 dwarf_hasattr(&die, DW_AT_location));
	if (is_in_frame && !location_exists(&location) &&
	    lives_in_caller_frame(site, &die, &offset))
		location_add(&location, site->object,
			     term_offset(object_arena(site->object), location_frame_address(site),
					 offset),
			     true, 0);
	return location;
}

static struct location locate_in_go(const struct code_site *site,
				    const struct code_variable *variable)
{
	Dwarf_Die die = variable->die;
	struct location location = {};

	if (variable->is_parameter && go_is_at_entry(site))
		location = go_locate_value(site, &die);
	if (location_exists(&location) || location.is_in_vector_register)
		return location;
	/* Before the prologue, a local has no frame to be in. */
	if (!variable->is_parameter && go_is_at_entry(site) && lives_in_frame(site->object, &die))
		return location;
	location = locate_by_dwarf(site, &die, site->values_address, site->view);
	if (!is_on_heap(site->object, &die))
		return go_pad_pieces(site->object, &location, variable->type);

	struct location_piece *pointer = location.pieces.items;

	if (location.pieces.count != 1)
		return (struct location){};
	if (pointer->is_in_memory)
		pointer->term = term_read(object_arena(site->object), pointer->term, sizeof(u64));
	*pointer = (struct location_piece){ pointer->term, true, 0 };
	return location;
}

struct location variable_locate(const struct code_site *site, const struct code_variable *variable)
{
	const struct code_site nowhere = { .object = variable->object, .moment = MOMENT_INSIDE };
	struct arena *arena = object_arena(variable->object);
	Dwarf_Die die = variable->die;

	if (variable->import_slot) {
		const struct term *slot = term_leaf(arena, TERM_ADDRESS, variable->import_slot);

		return location_whole(arena, term_read(arena, slot, sizeof(u64)), true);
	}
	if (!die.addr) {
		const struct object_symbol *symbol =
			object_symbol(variable->object, variable->name);
		enum term_kind kind = symbol->kind == OBJECT_SYMBOL_THREAD_LOCAL ?
					      TERM_THREAD_LOCAL :
					      TERM_ADDRESS;

		return location_whole(arena, term_leaf(arena, kind, symbol->address), true);
	}
	if (site && site->body && site->moment > MOMENT_INSIDE && variable->is_result)
		return go_locate_value(site, &die);
	if (!site || !site->body || site->moment > MOMENT_INSIDE)
		site = &nowhere;
	if (site->body && site->body->unit->language == LANGUAGE_GO)
		return locate_in_go(site, variable);
	if (site->body && is_never_passed(site, variable))
		return (struct location){};
	if (site->moment != MOMENT_INSIDE)
		return locate_at_entry(site, variable);
	return locate_by_dwarf(site, &die, site->values_address, site->view);
}

bool variable_is_static(const struct code_variable *variable)
{
	Dwarf_Die die = variable->die;
	struct location location = variable_locate(NULL, variable);
	const struct location_piece *piece = location.pieces.items;

	return !has_location_list(&die) && location_exists(&location) && piece && piece->term &&
	       piece->is_in_memory &&
	       (piece->term->kind == TERM_ADDRESS || piece->term->kind == TERM_THREAD_LOCAL);
}

bool variables_await_prologue(const struct code_site *site)
{
	Dwarf_Die function = site->body->function->die;

	die_for_each_child(child, &function) {
		if (lives_in_frame(site->object, child))
			return true;
	}
	return false;
}
