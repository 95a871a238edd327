#include "debuginfo/variable/call_values.h"

#include "debuginfo/elf/go_table.h"
#include "debuginfo/name/demangle.h"
#include "debuginfo/type/dwarf.h"
#include "debuginfo/variable/clones.h"
#include "debuginfo/variable/convention.h"
#include "debuginfo/variable/convention_go.h"
#include "debuginfo/variable/variables.h"

static enum clone_kind clone_kind_of(const struct code_site *site)
{
	return clone_kind_at(site->object, code_site_function(site));
}

static bool is_go(const struct code_site *site)
{
	return site->body && site->body->unit->language == LANGUAGE_GO;
}

/* The DIE that lists all of a function's parameters, in order. */
static Dwarf_Die prototype_die(const struct body *body)
{
	Dwarf_Die die = body->function->die, origin;
	Dwarf_Attribute link;
	const char *name = body->function->name;

	if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link), &origin))
		return die;
	/* The origin of a constructor or destructor has parameters that its variants lack. */
	die_for_each_child(child, &origin)
		if (die_flag(child, DW_AT_artificial) &&
		    dwarf_tag(child) == DW_TAG_formal_parameter &&
		    starts_with(dwarf_diename(child) ?: name, "__"))
			return die;
	return origin;
}

static int count_parameters(Dwarf_Die *die)
{
	int count = 0;

	die_for_each_child(child, die)
		count += dwarf_tag(child) == DW_TAG_formal_parameter &&
			 !die_flag(child, DW_AT_artificial);
	return count;
}

/* Unless it optimises, clang leaves out an unused parameter that is passed by hidden reference. */
static bool lacks_parameters(const struct body *body)
{
	Dwarf_Die die = prototype_die(body);
	Dwarf_Attribute name;

	return !body->unit->is_from_gcc && body->unit->language == LANGUAGE_CPLUSPLUS &&
	       symbol_count_parameters(dwarf_formstring(dwarf_attr_integrate(
		       &die, DW_AT_linkage_name, &name))) > count_parameters(&die);
}

static struct convention convention_at(const struct code_site *site)
{
	static const struct type unknown = { .kind = CTYPE_FUNCTION, .target = &type_long };
	struct convention convention = {
		.machine = object_registers(site->object),
		.prototype = &unknown,
		.arena = object_arena(site->object),
	};

	if (site->body && site->body->unit->language != LANGUAGE_ASSEMBLY) {
		Dwarf_Die die = prototype_die(site->body);

		convention.prototype = dwarf_type(site->object, &die);
		convention.language = site->body->unit->language;
		convention.is_from_llvm = !site->body->unit->is_from_gcc;
	}
	return convention;
}

/* LLVM may describe a struct nowhere, although it is used. What the code reads, callers do pass. */
static struct location keep_what_is_read(const struct code_site *site, struct location location)
{
	location.with_vectors = NULL;
	vec_for_each(piece, &location.pieces)
		if (piece->term && (piece->term->kind != TERM_REGISTER ||
				    !clone_reads_register(site->object, code_site_function(site),
							  piece->term->number)))
			piece->term = NULL;
	return location_exists(&location) ? location : (struct location){};
}

struct location call_locate_parameter(const struct code_site *site, const char *name, bool is_used)
{
	struct convention convention = convention_at(site);
	const struct members *parameters = type_members(convention.prototype);
	enum clone_kind kind = clone_kind_of(site);

	if (!convention.machine || lacks_parameters(site->body) || kind > CLONE_EXPORTED)
		return (struct location){};
	for (size_t i = 0; i < parameters->count; i++) {
		if (!streq(parameters->items[i].name ?: "", name))
			continue;

		struct location location =
			convention_parameter(&convention, i, location_frame_address(site));

		return is_used || kind == CLONE_NONE ? location : keep_what_is_read(site, location);
	}
	return (struct location){};
}

static bool is_register(const struct term *term, unsigned number)
{
	return term && term->kind == TERM_REGISTER && term->number == number;
}

/* Whether the convention gives argument @index to a parameter, with a frame at address 0. */
static bool takes_argument(const struct convention *convention, size_t parameter, size_t index)
{
	const struct machine *machine = convention->machine;
	struct location location = convention_parameter(
		convention, parameter, term_leaf(convention->arena, TERM_CONSTANT, 0));

	vec_for_each(piece, &location.pieces) {
		if (index < machine->argument_count ?
			    is_register(piece->term, machine->arguments[index]) :
			    piece->term && piece->term->kind == TERM_CONSTANT &&
				    piece->term->number ==
					    (index - machine->argument_count) * sizeof(u64))
			return true;
	}
	return false;
}

/* Finds the parameter of the source that argument @index would be. */
static bool find_parameter(const struct code_site *site, size_t index,
			   struct code_variable *variable)
{
	struct convention convention = convention_at(site);
	const struct members *parameters = type_members(convention.prototype);

	for (size_t i = 0; convention.machine && i < parameters->count; i++)
		if (takes_argument(&convention, i, index))
			return !lacks_parameters(site->body) &&
			       variable_find(site, parameters->items[i].name ?: "", variable);
	return false;
}

/* In a clone or past a prologue, the DWARF of the parameter says where the argument has gone. */
static struct location locate_moved(const struct code_site *site, size_t index,
				    const struct type **type)
{
	struct code_variable variable;

	if (!site->body || !find_parameter(site, index, &variable))
		return (struct location){};

	const struct type *plain = type_complete(variable.type);

	if (plain->kind == CTYPE_INTEGER || plain->kind == CTYPE_ENUM)
		*type = plain;
	else if (plain->kind != CTYPE_POINTER && plain->kind != CTYPE_REFERENCE)
		return (struct location){};
	return variable_locate(site, &variable);
}

static bool is_skipped(const struct code_site *site, size_t index)
{
	struct code_variable variable;

	return site->body && find_parameter(site, index, &variable) &&
	       !variable_exists(site, &variable);
}

bool call_is_past_entry(const struct code_site *site)
{
	return site->moment == MOMENT_INSIDE && !(is_go(site) && go_is_at_entry(site));
}

struct location call_locate_argument(const struct code_site *site, size_t index,
				     const struct type **type)
{
	const struct machine *machine = machine_find(object_machine(site->object));
	struct arena *arena = object_arena(site->object);

	*type = &type_long;
	if (!machine)
		return (struct location){};
	if (site->body && call_is_past_entry(site))
		return locate_moved(site, index, type);
	if (go_function_at(site->object, site->values_address))
		return go_locate_argument(site, index, type);

	enum clone_kind kind = clone_kind_of(site);

	if (kind == CLONE_CERTAIN || (kind == CLONE_POSSIBLE && site->body))
		return locate_moved(site, index, type);
	if (kind == CLONE_EXPORTED && is_skipped(site, index))
		return (struct location){};
	if (index < machine->argument_count)
		return location_whole(
			arena, term_leaf(arena, TERM_REGISTER, machine->arguments[index]), false);

	s64 offset = (s64)((index - machine->argument_count) * sizeof(u64));

	return location_whole(arena, term_offset(arena, location_frame_address(site), offset),
			      true);
}

/* Go gives a function no type, and marks its results among the parameters. */
static bool find_first_go_result(const struct code_site *site, struct code_variable *result)
{
	AUTO_VEC struct variables variables = {};

	variables_list(site, &variables);
	vec_for_each(variable, &variables) {
		if (variable->is_result) {
			*result = *variable;
			return true;
		}
	}
	return false;
}

const struct type *call_result_type(const struct code_site *site)
{
	struct code_variable result;

	if (is_go(site))
		return find_first_go_result(site, &result) ? result.type : &type_void;
	return convention_at(site).prototype->target;
}

/* Whether every parameter has a known place at the entry, and none is in the register. */
static bool is_no_parameter(const struct code_site *site, unsigned number)
{
	const struct code_site *first = code_site_of_body(site->body);
	AUTO_VEC struct variables variables = {};
	bool is_free = true;

	variables_list(first, &variables);
	vec_for_each(variable, &variables) {
		struct location location = variable_locate(first, variable);

		if (!variable->is_parameter || location.is_in_vector_register)
			continue;
		is_free &= location_exists(&location);
		vec_for_each(piece, &location.pieces)
			is_free &= !is_register(piece->term, number);
	}
	return is_free;
}

/*
 * Where a possible clone puts a result that is returned in memory. GCC may drop the hidden pointer.
 * LLVM may turn it into an ordinary first argument, which is not returned.
 */
static const struct term *find_result_address(const struct code_site *site, enum clone_kind kind)
{
	const struct machine *machine = machine_find(object_machine(site->object));
	struct object *object = site->object;
	bool is_x86 = machine->elf == EM_X86_64;
	unsigned number = machine->result_address;

	if (!is_x86 && !clone_reads_register(object, code_site_function(site), number))
		number = machine->arguments[0];
	if (number == machine->arguments[0] && !(is_x86 && kind == CLONE_POSSIBLE) &&
	    !(clone_reads_register(object, code_site_function(site), number) &&
	      is_no_parameter(site, number)))
		return NULL;
	return term_leaf(object_arena(object), TERM_ENTRY_REGISTER, number);
}

struct location call_locate_result(const struct code_site *site)
{
	const struct convention convention = convention_at(site);
	struct code_variable result;

	if (!convention.machine || site->moment < MOMENT_RETURNING)
		return (struct location){};
	if (is_go(site))
		return find_first_go_result(site, &result) ? variable_locate(site, &result) :
							     (struct location){};
	if (!site->body && !call_result_is_in_register(site))
		return (struct location){};

	struct location location = convention_result(&convention);
	enum clone_kind kind = clone_kind_of(site);
	unsigned last = convention.machine->result;

	/* Nothing tells whether a clone still sets a vector register. */
	if (kind >= CLONE_POSSIBLE)
		location.with_vectors = NULL;
	if (kind < CLONE_POSSIBLE || !location_exists(&location))
		return location;
	if (location.pieces.items[0].is_in_memory) {
		location.pieces.items[0].term = find_result_address(site, kind);
		return location;
	}
	/* LLVM may keep either half of a pair, and that is then in the first register. */
	vec_for_each(piece, &location.pieces)
		last = piece->term ? piece->term->number : last;
	if (clone_keeps_result(site->object, code_site_function(site), last) ||
	    (!convention.is_from_llvm && clone_keeps_result(site->object, code_site_function(site),
							    convention.machine->result)))
		return location;
	return (struct location){};
}

bool call_result_is_in_register(const struct code_site *site)
{
	const struct go_function *go = go_function_at(site->object, code_site_function(site));
	const struct machine *machine = machine_find(object_machine(site->object));

	if (go && go->abi != GO_ABI_REGISTERS)
		return false;
	if (!machine || type_strip(call_result_type(site))->kind == CTYPE_VOID)
		return true;
	if (!site->body)
		return clone_keeps_result(site->object, code_site_function(site), machine->result);

	struct location location = call_locate_result(site);
	const struct location_piece *first = location.pieces.items;

	/* If spile cannot classify the type, it assumes the register, as it would with no DWARF. */
	if (!first)
		return !location.is_in_vector_register && !go &&
		       clone_kind_of(site) < CLONE_POSSIBLE;
	return is_register(first->term, machine->result);
}
