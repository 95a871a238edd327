/* The parameters and locals that are in scope at a site. */
#include "debuginfo/code/statements.h"
#include "debuginfo/type/dwarf.h"
#include "debuginfo/variable/variables_private.h"

static bool has_variable(const struct variables *variables, const char *name)
{
	vec_for_each(variable, variables) {
		if (streq(variable->name, name))
			return true;
	}
	return false;
}

static const char *name_of(struct object *object, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return is_on_heap(object, die) ? name + 1 : name;
}

struct code_variable variable_of_die(struct object *object, Dwarf_Die *die)
{
	const struct type *type = dwarf_type_of(object, die);
	/* Go lists results among the parameters. */
	bool is_result = die_flag(die, DW_AT_variable_parameter) &&
			 unit_of(object, die)->language == LANGUAGE_GO;

	return (struct code_variable){
		.object = object,
		.name = name_of(object, die),
		.type = is_on_heap(object, die) ? type_strip(type)->target : type,
		.die = *die,
		.is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter && !is_result,
		.is_result = is_result,
	};
}

/* Adds the variables that @owner declares up to @last_line, except for names already listed. */
static void add_declared(struct object *object, Dwarf_Die *owner, u64 last_line,
			 struct variables *variables)
{
	die_for_each_child(child, owner) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_GNU_formal_parameter_pack)
			add_declared(object, child, last_line, variables);
		if ((tag != DW_TAG_formal_parameter && tag != DW_TAG_variable) ||
		    !dwarf_diename(child) || die_flag(child, DW_AT_declaration) ||
		    die_number(child, DW_AT_decl_line, 0) > last_line ||
		    has_variable(variables, name_of(object, child)))
			continue;
		vec_push(variables, variable_of_die(object, child));
	}
}

/* A copy lists only the variables that are left in it; its origin has the rest, and the order. */
static void add_scope(struct object *object, const struct code_scope *scope, u64 last_line,
		      struct variables *variables)
{
	Dwarf_Die die = scope->die, origin;
	Dwarf_Attribute link;
	AUTO_VEC struct variables own = {};
	size_t first = variables->count;

	if (dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link), &origin))
		add_declared(object, &origin, last_line, variables);
	add_declared(object, &die, last_line, &own);
	vec_for_each(variable, &own) {
		for (size_t i = first; i < variables->count; i++) {
			if (streq(variables->items[i].name, variable->name))
				variables->items[i] = *variable;
		}
		if (!has_variable(variables, variable->name))
			vec_push(variables, *variable);
	}
}

bool variable_exists(const struct code_site *site, const struct code_variable *variable)
{
	struct location location = variable_locate(site, variable);

	return location_exists(&location);
}

/*
 * A statement can begin on an instruction outside the address ranges of its own block. The
 * variables of such a block are recognised by having a location at that instruction.
 */
static void add_from_other_blocks(const struct code_site *site, struct variables *variables)
{
	AUTO_VEC struct variables declared = {};

	vec_for_each(scope, &site->body->scopes) {
		if ((*scope)->function != site->scope->function || *scope == site->scope->function)
			continue;
		declared.count = 0;
		add_scope(site->object, *scope, site->line, &declared);
		vec_for_each(variable, &declared) {
			if (!has_variable(variables, variable->name) &&
			    has_location_list(&variable->die) && variable_exists(site, variable))
				vec_push(variables, *variable);
		}
	}
}

/* Go's results that have no name are r0, r1 and so on. Old versions count the parameters too. */
static void number_results(struct variables *variables)
{
	unsigned count = 0;

	vec_for_each(variable, variables) {
		if (variable->is_result && variable->name[0] == '~')
			variable->name = arena_printf(object_arena(variable->object), "r%u", count);
		count += variable->is_result;
	}
}

/* Lists inner scopes first, so that their names hide those further out. */
static void list_visible(const struct code_site *site, struct variables *variables)
{
	if (!site->body)
		return;
	const struct code_scope *function = site->scope->function;
	bool is_statement = site->line != function->line && site->file == function->file;

	for (const struct code_scope *scope = site->scope; scope != function; scope = scope->parent)
		add_scope(site->object, scope,
			  site->file == function->file ? (u64)site->line : UINT64_MAX, variables);
	add_scope(site->object, function, UINT64_MAX, variables);
	if (is_statement && body_marks_statements(site->body))
		add_from_other_blocks(site, variables);
	number_results(variables);
}

void variables_list(const struct code_site *site, struct variables *variables)
{
	AUTO_VEC struct variables visible = {};

	list_visible(site, &visible);
	for (int parameters = 1; parameters >= 0; parameters--) {
		vec_for_each(variable, &visible) {
			if (variable->is_parameter == parameters)
				vec_push(variables, *variable);
		}
	}
}

bool variable_find(const struct code_site *site, const char *name, struct code_variable *variable)
{
	AUTO_VEC struct variables visible = {};
	bool found = false;

	list_visible(site, &visible);
	vec_for_each(each, &visible) {
		if (streq(each->name, name)) {
			*variable = *each;
			found = true;
		}
	}
	return found;
}

void variable_explain_absence(const struct code_site *site, const struct code_variable *variable,
			      struct error *error)
{
	AUTO_VEC struct statements statements = {};
	const struct row *nearest = NULL;
	struct code_variable there;

	if (variable_locate(site, variable).is_in_vector_register) {
		error_set(error, 0,
			  "'%s' is in a floating-point or vector register here, which a probe "
			  "cannot read in the kernel\nA script can with --in-process.",
			  variable->name);
		return;
	}
	if (site && site->body)
		statements_of(site->body, site->scope->function, &statements);
	vec_for_each(statement, &statements) {
		const struct row *row = statement->row;

		if (row->line == site->line || !row->is_statement ||
		    (nearest && abs(row->line - site->line) > abs(nearest->line - site->line)) ||
		    (row->address == site->body->function->entry && !row->view))
			continue;
		struct code_site *other =
			code_site_inside(site->body, statement->function, row->address,
					 statement_view(site->body, row));

		other->line = row->line;
		if (variable_find(other, variable->name, &there) && variable_exists(other, &there))
			nearest = row;
	}
	if (nearest)
		error_set(error, 0, "'%s' is optimised out here; it can be read at %s:%d",
			  variable->name, nearest->file, nearest->line);
	else
		error_set(error, 0,
			  "'%s' is optimised out here, and at every other line of this copy of %s",
			  variable->name, site ? site->function : "the code");
}

size_t variables_count_missing(const struct code_site *site)
{
	AUTO_VEC struct variables variables = {};
	size_t count = 0;

	variables_list(site, &variables);
	vec_for_each(variable, &variables)
		count += variable->is_parameter && !variable_exists(site, variable);
	return count;
}
