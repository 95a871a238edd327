#include "event/field.h"

#include <ctype.h>
#include <stdio.h>

#include "base/diag.h"
#include "debuginfo/code/statements.h"
#include "debuginfo/search/obstacles.h"
#include "debuginfo/variable/call_values.h"
#include "debuginfo/variable/clones.h"
#include "debuginfo/variable/convention.h"
#include "debuginfo/variable/variables.h"

static const struct machine *machine_of(const struct event_target *target)
{
	return target->object ? object_registers(target->object) : machine_host();
}

static bool has_dwarf(const struct event_site *site)
{
	return site->code && site->code->body;
}

/* The function's calling convention, from BTF. A clone has another name, so it has no prototype. */
static struct convention convention_of(struct event_target *target, const struct event_site *site)
{
	return (struct convention){ machine_of(target),
				    site->symbol ? event_target_prototype(target, site->symbol) :
						   NULL,
				    LANGUAGE_C, target->arena, false };
}

static void add_parameters(struct event_target *target, const struct event_site *site,
			   struct event_variables *variables)
{
	const struct convention convention = convention_of(target, site);

	if (!convention.prototype || !convention.machine || site->moment != MOMENT_ENTRY)
		return;
	const struct machine *machine = convention.machine;
	const struct members *parameters = type_members(convention.prototype);
	const struct term *frame =
		term_offset(target->arena, term_leaf(target->arena, TERM_REGISTER, machine->sp),
			    machine->return_address_size);

	for (size_t i = 0; i < parameters->count; i++) {
		if (parameters->items[i].name)
			vec_push_in(target->arena, variables,
				    (struct event_variable){
					    parameters->items[i].name, parameters->items[i].type,
					    true, convention_parameter(&convention, i, frame) });
	}
}

static struct event_variable locate(const struct event_site *site,
				    const struct code_variable *variable)
{
	return (struct event_variable){ variable->name, variable->type, variable->is_parameter,
					variable_locate(site->code, variable) };
}

static void add_locals(struct event_target *target, const struct event_site *site,
		       struct event_variables *variables)
{
	struct variables visible = {};

	if (!has_dwarf(site)) {
		add_parameters(target, site, variables);
		return;
	}
	variables_list(site->code, &visible);
	vec_for_each(variable, &visible)
		vec_push_in(target->arena, variables, locate(site, variable));
	vec_free(&visible);
}

static void add_globals(struct event_target *target, const struct event_site *site,
			struct event_variables *variables)
{
	Dwarf_Die root = site->code->body->unit->root;
	struct map seen = { .arena = target->arena };
	struct code_variable variable;
	struct error ignored;

	die_for_each_child(child, &root) {
		const char *name =
			dwarf_tag(child) == DW_TAG_variable ? dwarf_diename(child) : NULL;

		if (!name || map_get(&seen, name))
			continue;
		*map_put(&seen, name) = &seen;
		if (variable_find_global(target->object, site->code, name, NULL, &variable,
					 &ignored))
			vec_push_in(target->arena, variables, locate(site, &variable));
	}
}

static struct event_value value_of(struct event_target *target, const struct event_site *site,
				   const struct event_variable *variable, struct error *error)
{
	return (struct event_value){ .target = target,
				     .site = site,
				     .text = variable->name,
				     .error = error,
				     .type = variable->type,
				     .location = variable->location };
}

/* Whether some part of it can be fetched: its first byte, or what it points to. */
static bool is_reachable(struct event_target *target, const struct event_site *site,
			 const struct event_variable *variable)
{
	struct error ignored;
	struct event_value value = value_of(target, site, variable, &ignored);
	struct event_field field = {};

	return event_value_fetch(&value, "x8", false, &field) ||
	       (type_strip(value.type)->kind == CTYPE_POINTER &&
		event_value_fetch(&value, "x8[1]", false, &field));
}

void event_variables_list(struct event_target *target, const struct event_site *site, bool globals,
			  struct event_variables *variables)
{
	struct event_variables all = {};

	add_locals(target, site, &all);
	if (globals && has_dwarf(site))
		add_globals(target, site, &all);
	vec_for_each(variable, &all) {
		if (is_reachable(target, site, variable))
			vec_push_in(target->arena, variables, *variable);
	}
}

static bool explain_no_variable(struct event_target *target, const struct event_site *site,
				const char *name, const struct event_variables *locals,
				struct error *error)
{
	struct near near = { .wanted = name };
	struct error absence;

	vec_for_each(local, locals)
		near_offer(&near, local->name);
	error_set(error, 0, "no variable '%s' is known there%s", name, near_advice(&near));
	if (!has_dwarf(site) && !event_target_has_dwarf(target, &absence))
		error_append(error, "\n%s", absence.text);
	return false;
}

static bool find_variable(struct event_value *value, const char *name)
{
	struct event_target *target = value->target;
	const struct event_site *site = value->site;
	struct event_variables locals = {};
	struct event_variable found = {};
	struct code_variable global;
	struct error absence;

	add_locals(target, site, &locals);
	vec_for_each(local, &locals) {
		if (streq(local->name, name))
			found = *local;
	}
	value->error->code = ENOENT;
	if (!found.name && site->code && object_dwarf(target->object, &absence) &&
	    variable_find_global(target->object, site->code, name, NULL, &global, value->error))
		found = locate(site, &global);
	if (!found.name && value->error->code != ENOENT)
		return fail(value->error, "%s has several variables called %s", target->name, name);

	value->is_unreachable = !location_exists(&found.location);
	value->type = found.type;
	value->location = found.location;
	if (!found.name)
		return explain_no_variable(target, site, name, &locals, value->error);
	if (!value->is_unreachable)
		return true;
	if (site->moment > MOMENT_INSIDE)
		return fail(value->error, "'%s' is gone when %s returns; record it at the entry",
			    name, site->function);
	return fail(value->error, "'%s' is %s", name,
		    found.location.is_in_vector_register ?
			    "in a floating-point or vector register, which a probe cannot read" :
			    "optimised out");
}

static bool find_result(struct event_value *value)
{
	const struct event_site *site = value->site;
	const struct type unknown = { .kind = CTYPE_FUNCTION,
				      .target = type_pointer_to(value->target->arena, &type_void) };

	if (has_dwarf(site)) {
		value->type = call_result_type(site->code);
		value->location = call_locate_result(site->code);
	} else {
		struct convention convention = convention_of(value->target, site);

		convention.prototype = convention.prototype ?: &unknown;
		value->type = convention.prototype->target;
		if (site->moment != MOMENT_LEAVING &&
		    (site->code ? call_result_is_in_register(site->code) :
				  !clone_is_named(site->symbol ?: "")))
			value->location = convention_result(&convention);
	}
	value->is_unreachable = !location_exists(&value->location);
	if (type_strip(value->type)->kind == CTYPE_VOID)
		return fail(value->error, "%s returns nothing", site->function);
	return !value->is_unreachable ||
	       fail(value->error, "what %s returns is %s", site->function,
		    site->moment == MOMENT_LEAVING ? "not known yet at its tail call" :
						     "in no register that a probe can read");
}

static bool is_number(const char *text)
{
	char *end;

	text += text[0] == '-' || text[0] == '+';
	return isdigit((u8)text[0]) && (strtoull(text, &end, 0), !*end);
}

/* Checks $stack3, $arg1 and their like against the site. */
static bool check_special(const struct event_value *value, const char *name)
{
	const char *count = name + strcspn(name, "0123456789");
	bool is_program = value->target->kind == OBJECT_PROGRAM;

	if (streq(name, "$comm") || streq(name, "$COMM") || streq(name, "$stack") ||
	    (count == name + strlen("$stack") && starts_with(name, "$stack") && is_number(count)))
		return true;
	if (streq(name, "$retval"))
		return value->site->moment == MOMENT_RETURNED ||
		       fail(value->error, "the kernel has a $retval only in its own return probes");
	if (count != name + strlen("$arg") || !starts_with(name, "$arg") || !is_number(count) ||
	    count[0] == '0')
		return fail(value->error,
			    "there is no %s (there are $vars, $params, $retval, $comm, $stack, "
			    "$stackN and $argN)",
			    name);
	return (!is_program && value->site->moment != MOMENT_INSIDE) ||
	       fail(value->error, "%s is known only at the entry of a kernel function", name);
}

/* The base of a raw argument in the kernel's syntax, or NULL. */
static const char *format_raw_base(const struct event_value *value, const char *base)
{
	struct event_target *target = value->target;
	const struct machine *machine = machine_of(target);
	const struct object_symbol *symbol;
	struct register_part part;

	if (base[0] == '$')
		return check_special(value, base) ? base : NULL;
	if (base[0] == '%') {
		if (machine_find_register(machine, base + 1, &part) && !part.shift)
			return arena_printf(target->arena, "%%%s",
					    machine->registers[part.number].event_name);
		error_set(value->error, 0, "there is no register %s", base);
		return NULL;
	}
	if (base[0] == '\\' || is_number(base + 1) || target->kind != OBJECT_PROGRAM)
		return base;

	/* The kernel knows no symbols of programs. */
	size_t length = strcspn(base + 1, "+-");

	symbol = object_symbol(target->object, arena_strndup(target->arena, base + 1, length));
	if (symbol && symbol->kind == OBJECT_SYMBOL_DATA &&
	    (!base[1 + length] || is_number(base + 1 + length)))
		return event_target_format_data(
			target, symbol->address + strtoll(base + 1 + length, NULL, 0),
			value->site->code->address, value->error);
	error_set(value->error, 0, "%s has no data symbol %s", target->name, base + 1);
	return NULL;
}

static bool fetch_raw(const struct event_value *value, const struct event_argument *argument,
		      struct event_field *field)
{
	struct arena *arena = value->target->arena;
	const char *base = format_raw_base(value, argument->base), *type = argument->type;
	const char *inside = strstr(argument->text, argument->base);

	if (!base)
		return false;
	field->fetch = arena_printf(arena, "%.*s%s%s", (int)(inside - argument->text),
				    argument->text, base, inside + strlen(argument->base));
	field->type = type && !type[1] ? arena_printf(arena, "%s64", type) : type;
	if (type && (strstr(type, "string") || strchr(type, '[')) &&
	    (field->fetch[0] == '%' || (field->fetch[0] == '$' && strcasecmp(base, "$comm") != 0)))
		return fail(value->error, "%s is read from memory: write +0(%s):%s", type, base,
			    type);
	return true;
}

static bool fetch(struct event_value *value, const struct event_argument *argument,
		  struct event_field *field)
{
	const char *last = argument->base;

	if (!machine_of(value->target))
		return fail(value->error, "values can be read only in x86-64 and aarch64 code");
	field->name = argument->name;
	if (argument->kind == EVENT_RAW)
		return fetch_raw(value, argument, field);
	if (argument->is_user && value->target->kind == OBJECT_PROGRAM)
		return fail(value->error, "@user is for probes in the kernel");
	if (argument->kind == EVENT_RESULT ? !find_result(value) : !find_variable(value, last))
		return false;
	vec_for_each(step, &argument->steps) {
		if (!event_value_step(value, step, argument->is_user))
			return false;
		last = step->member ?: last;
	}
	field->name = field->name ?: last;
	return event_value_fetch(value, argument->type, argument->is_user, field);
}

static bool is_taken(const struct event_fields *fields, const char *name)
{
	static const char *const reserved[] = { "common_type",		"common_flags",
						"common_preempt_count", "common_pid",
						"common_tgid",		"__probe_ip",
						"__probe_ret_ip",	"__probe_func" };

	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++) {
		if (streq(reserved[i], name))
			return true;
	}
	for (size_t i = 0; i < fields->count; i++) {
		char number[32];

		snprintf(number, sizeof(number), "arg%zu", i + 1);
		if (streq(fields->items[i].name ?: number, name))
			return true;
	}
	return false;
}

/* Adds @field if the kernel would take it. A name that was not given is made to fit. */
static bool add_field(struct arena *arena, struct event_field *field, bool is_named,
		      struct event_fields *fields, struct error *error)
{
	const char *wanted = field->name ?: arena_printf(arena, "arg%zu", fields->count + 1);

	if (is_named && is_taken(fields, wanted))
		return fail(error, "the event already has a field called %s", wanted);
	if (strlen(wanted) > EVENT_FIELD_NAME_LIMIT)
		field->name = arena_strndup(arena, wanted, EVENT_FIELD_NAME_LIMIT);
	for (unsigned n = 1; is_taken(fields, field->name ?: wanted); n++)
		field->name = arena_printf(arena, "%.*s_%u", EVENT_FIELD_NAME_LIMIT - 4, wanted, n);
	if (fields->count == EVENT_ARGUMENT_LIMIT)
		return fail(error, "the kernel allows an event %d fields", EVENT_ARGUMENT_LIMIT);
	if (strlen(field->fetch) + (field->type ? 1 + strlen(field->type) : 0) > EVENT_FETCH_LIMIT)
		return fail(error, "%s goes through more pointers than the kernel allows", wanted);
	vec_push_in(arena, fields, *field);
	return true;
}

static bool add_all(struct event_target *target, const struct event_site *site,
		    bool only_parameters, struct event_fields *fields, struct error *error)
{
	struct event_variables variables = {};

	if (!has_dwarf(site) && !convention_of(target, site).prototype &&
	    !event_target_has_dwarf(target, error))
		return false;
	add_locals(target, site, &variables);
	vec_for_each(variable, &variables) {
		struct event_value value = value_of(target, site, variable, error);
		struct event_field field = { .name = variable->name };

		if (only_parameters && !variable->is_parameter)
			continue;
		/* Go has names such as ~r0. */
		if (!event_is_identifier(field.name))
			continue;
		if (!event_value_fetch(&value, NULL, false, &field))
			diag_verbose(1, "left out: %s", error->text);
		else if (!add_field(target->arena, &field, false, fields, error))
			return false;
	}
	return true;
}

enum event_fetching event_fields_add(struct event_target *target, const struct event_site *site,
				     const struct event_argument *argument,
				     struct event_fields *fields, struct error *error)
{
	struct event_value value = { target, site, argument->text, .error = error };
	struct event_field field = {};
	bool is_added;

	if (argument->kind == EVENT_PARAMETERS || argument->kind == EVENT_VARIABLES)
		is_added = add_all(target, site, argument->kind == EVENT_PARAMETERS, fields, error);
	else
		is_added = fetch(&value, argument, &field) &&
			   add_field(target->arena, &field, argument->name != NULL, fields, error);
	return is_added ? EVENT_FETCHED : value.is_unreachable ? EVENT_UNREACHABLE : EVENT_MISTAKEN;
}

static bool locate_operand(struct event_value *value, const char *text)
{
	struct event_target *target = value->target;
	struct arena *arena = target->arena;
	struct type *type = arena_new(arena, struct type);
	const struct object_symbol *symbol = NULL;
	struct mark_argument operand;

	if (!machine_of(target) || !mark_parse_argument(machine_of(target), text, &operand) ||
	    operand.index.width || operand.base.shift || operand.use != MARK_ADDRESS ||
	    operand.adds_thread_pointer ||
	    (operand.symbol[0] &&
	     (operand.base.width || !(symbol = mark_find_symbol(target->object, value->site->mark,
								operand.symbol, value->error)))))
		return false;
	const struct term *base = operand.base.width ?
					  term_leaf(arena, TERM_REGISTER, operand.base.number) :
				  symbol ? term_leaf(arena, TERM_ADDRESS, symbol->address) :
					   term_leaf(arena, TERM_CONSTANT, 0);

	*type = (struct type){ .kind = operand.is_float ? CTYPE_FLOAT : CTYPE_INTEGER,
			       .size = operand.size,
			       .is_signed = operand.is_signed };
	value->type = type;
	location_add(&value->location, target->object, term_offset(arena, base, operand.number),
		     operand.is_in_memory, 0);
	return true;
}

void event_fields_add_mark(struct event_target *target, const struct event_site *site,
			   struct event_fields *fields)
{
	const struct names *operands = &site->mark->arguments;
	struct error ignored;

	for (size_t i = 0; i < operands->count; i++) {
		struct event_field field = { .name = arena_printf(target->arena, "arg%zu", i + 1) };
		struct event_value value = { target, site, field.name, .error = &ignored };

		if (!locate_operand(&value, operands->items[i]) ||
		    !event_value_fetch(&value, NULL, false, &field) ||
		    !add_field(target->arena, &field, false, fields, &ignored))
			report_warning("%s of %s is left out: an event cannot fetch %s", field.name,
				       site->mark->name, operands->items[i]);
	}
}

void event_fields_advise(struct event_target *target, const struct event_site *site,
			 const struct event_argument *argument, struct error *error)
{
	const struct code_site *code = site->code;
	struct statements statements = {};
	const struct row *nearest = NULL;
	struct error ignored;

	if (!has_dwarf(site) || site->moment > MOMENT_INSIDE)
		return;
	const struct code_scope *function = code->scope->function;

	statements_of(code->body, function, &statements);
	vec_for_each(statement, &statements) {
		const struct row *row = statement->row;

		if (row->line == code->line ||
		    (nearest && abs(row->line - code->line) >= abs(nearest->line - code->line)))
			continue;
		struct code_site *other = code_site_inside(code->body, function, row->address,
							   statement_view(code->body, row));
		const struct event_site there = { site->function, .moment = MOMENT_INSIDE,
						  .code = other };

		other->line = row->line;
		obstacles_avoid(other);
		if (!other->refusal &&
		    event_fields_add(target, &there, argument, &(struct event_fields){},
				     &ignored) == EVENT_FETCHED)
			nearest = row;
	}
	vec_free(&statements);
	if (nearest)
		error_append(error, "\nit can be read at %s:%d, which is %s:%d", function->name,
			     nearest->line - function->line, nearest->file, nearest->line);
}
