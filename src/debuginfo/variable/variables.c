#include "debuginfo/variable/variables.h"

#include "arch/registers.h"
#include "base/reader.h"
#include "debuginfo/code/statements.h"
#include "debuginfo/dwarf/index.h"
#include "debuginfo/elf/linking.h"
#include "debuginfo/type/dwarf.h"
#include "debuginfo/variable/call_values.h"
#include "debuginfo/variable/clones.h"
#include "debuginfo/variable/convention_go.h"

enum {
	PADDING_LIMIT = 8 /* instructions that a function may begin with and that change nothing */
};

static bool has_variable(const struct variables *variables, const char *name)
{
	vec_for_each(variable, variables) {
		if (streq(variable->name, name))
			return true;
	}
	return false;
}

/* Go lists a variable `v` that has moved to the heap as a pointer called `&v`. */
static bool is_on_heap(struct object *object, Dwarf_Die *die)
{
	return starts_with(dwarf_diename(die) ?: "", "&") &&
	       unit_of(object, die)->language == LANGUAGE_GO;
}

static const char *name_of(struct object *object, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return is_on_heap(object, die) ? name + 1 : name;
}

static struct code_variable describe(struct object *object, Dwarf_Die *die)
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

/* Adds what @owner declares by @last_line, but for names that are there already. */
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
		vec_push(variables, describe(object, child));
	}
}

/* A copy lists only the variables that are left in it; its origin has the rest, and the order. */
static void add_scope(struct object *object, const struct code_scope *scope, u64 last_line,
		      struct variables *variables)
{
	Dwarf_Die die = scope->die, origin;
	Dwarf_Attribute link;
	struct variables own = {};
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
	vec_free(&own);
}

static bool has_location_list(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;

	return dwarf_attr(die, DW_AT_location, &attribute) &&
	       dwarf_formblock(&attribute, &block) != 0;
}

static bool is_live(const struct code_site *site, const struct code_variable *variable)
{
	struct location location = variable_locate(site, variable);

	return location_exists(&location);
}

/*
 * A statement can begin on an instruction that is outside its own block. The variables of that
 * block then show themselves by having a location there.
 */
static void add_strays(const struct code_site *site, struct variables *variables)
{
	struct variables declared = {};

	vec_for_each(scope, &site->body->scopes) {
		if ((*scope)->function != site->scope->function || *scope == site->scope->function)
			continue;
		declared.count = 0;
		add_scope(site->object, *scope, site->line, &declared);
		vec_for_each(variable, &declared) {
			if (!has_variable(variables, variable->name) &&
			    has_location_list(&variable->die) && is_live(site, variable))
				vec_push(variables, *variable);
		}
	}
	vec_free(&declared);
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
		add_strays(site, variables);
	number_results(variables);
}

void variables_list(const struct code_site *site, struct variables *variables)
{
	struct variables visible = {};

	list_visible(site, &visible);
	for (int parameters = 1; parameters >= 0; parameters--) {
		vec_for_each(variable, &visible) {
			if (variable->is_parameter == parameters)
				vec_push(variables, *variable);
		}
	}
	vec_free(&visible);
}

bool variable_find(const struct code_site *site, const char *name, struct code_variable *variable)
{
	struct variables visible = {};
	bool found = false;

	list_visible(site, &visible);
	vec_for_each(each, &visible) {
		if (streq(each->name, name)) {
			*variable = *each;
			found = true;
		}
	}
	vec_free(&visible);
	return found;
}

/* Under LTO a unit is no longer a source file, so the file that declares it counts too. */
static bool is_in_file(struct object *object, Dwarf_Die *die, const char *pattern)
{
	const char *declared = die_file(object, die, DW_AT_decl_file);

	return source_file_matches(pattern, unit_of(object, die)->name) ||
	       (declared && source_file_matches(pattern, declared));
}

/* How good a match it is: 0 for none. */
static size_t rank_global(struct object *object, const struct code_site *site, const char *file,
			  struct index_match *match)
{
	const struct body *body = site && site->object == object ? site->body : NULL;
	const char *declared = die_file(object, &match->die, DW_AT_decl_file);

	if (file)
		return is_in_file(object, &match->die, file) ?
			       SIZE_MAX - strlen(unit_of(object, &match->die)->name) :
			       0;
	if (body && declared && declared == site->scope->function->file &&
	    match->die.cu == body->unit->root.cu)
		return 6 - match->is_nested;
	if (body && match->die.cu == body->unit->root.cu)
		return 4;
	if (die_flag(&match->die, DW_AT_external))
		return 3 - match->is_nested;
	return 1;
}

static u64 static_address(struct object *object, Dwarf_Die *die)
{
	struct code_variable variable = describe(object, die);
	struct location location = variable_locate(NULL, &variable);

	return location.pieces.count && location.pieces.items[0].term ?
		       location.pieces.items[0].term->number :
		       0;
}

static bool find_global_symbol(struct object *object, const char *name,
			       struct code_variable *variable)
{
	const struct object_symbol *symbol = object_symbol(object, name);

	if (symbol)
		*variable = (struct code_variable){ .object = object,
						    .name = symbol->name,
						    .type = &type_void };
	return symbol && symbol->kind >= OBJECT_SYMBOL_DATA;
}

/* The linker can define what C only declares, as it does the kernel's jiffies. */
static bool find_declaration(const struct code_site *site, struct code_variable *variable)
{
	Dwarf_Die root = site->body->unit->root;

	die_for_each_child(child, &root) {
		if (dwarf_tag(child) == DW_TAG_variable &&
		    streq(dwarf_diename(child) ?: "", variable->name)) {
			variable->type = dwarf_type_of(site->object, child);
			return true;
		}
	}
	return false;
}

static bool find_import(const struct code_site *site, const char *name,
			struct code_variable *variable)
{
	*variable =
		(struct code_variable){ .object = site->object,
					.name = arena_strdup(object_arena(site->object), name),
					.import_slot = linking_import_slot(site->object, name) };
	return variable->import_slot && find_declaration(site, variable);
}

/* An alias has the type of the variable that shares its address. */
static void type_by_alias(struct index *index, struct code_variable *variable)
{
	struct index_matches matches = {};
	u64 address = object_symbol(variable->object, variable->name)->address;
	size_t count;
	const struct object_symbol *symbols = object_symbols(variable->object, &count);

	for (size_t i = 0; i < count && !matches.count; i++) {
		if (symbols[i].address == address && symbols[i].kind == OBJECT_SYMBOL_DATA)
			index_find_name(index, symbols[i].name, INDEX_KIND(SCAN_VARIABLE),
					&matches);
	}
	vec_for_each(match, &matches) {
		if (static_address(variable->object, &match->die) == address)
			variable->type = dwarf_type_of(variable->object, &match->die);
	}
	vec_free(&matches);
}

/* A static member is defined outside its class, so the index has only the end of its name. */
static void find_by_name(struct object *object, struct index *index, const char *name,
			 struct index_matches *matches)
{
	const char *colon = strrchr(name, ':');
	size_t kept = 0;

	index_find_name(index, name, INDEX_KIND(SCAN_VARIABLE), matches);
	if (matches->count || !colon)
		return;
	index_find_name(index, colon + 1, INDEX_KIND(SCAN_VARIABLE), matches);
	vec_for_each(match, matches) {
		if (streq(die_qualified_name(object, &match->die), name))
			matches->items[kept++] = *match;
	}
	matches->count = kept;
}

/* Go names a global with its package, as it does the function: "net/http.(*Server).Serve". */
static void find_in_package(const struct code_site *site, struct index *index, const char *name,
			    struct index_matches *matches)
{
	if (!site->body || site->body->unit->language != LANGUAGE_GO)
		return;

	const char *function = site->scope->function->name;
	const char *last = memrchr(function, '/', strcspn(function, "[(")) ?: function;
	AUTO_FREE char *whole =
		xasprintf("%.*s.%s", (int)(strchrnul(last, '.') - function), function, name);

	index_find_name(index, whole, INDEX_KIND(SCAN_VARIABLE), matches);
}

bool variable_find_global(struct object *object, const struct code_site *site, const char *name,
			  const char *file, struct code_variable *variable, struct error *error)
{
	struct index *index = index_open(object, error);
	struct index_matches matches = {};
	Dwarf_Die best = {}, rival = {};
	size_t best_rank = 0;

	if (index)
		find_by_name(object, index, name, &matches);
	if (index && !matches.count && site && site->object == object)
		find_in_package(site, index, name, &matches);
	vec_for_each(match, &matches) {
		size_t rank = rank_global(object, site, file, match);

		if (rank > best_rank) {
			best = match->die;
			best_rank = rank;
			rival.addr = NULL;
		} else if (rank && rank == best_rank &&
			   static_address(object, &match->die) != static_address(object, &best)) {
			rival = match->die;
		}
	}
	bool is_elsewhere = matches.count > 0;

	vec_free(&matches);
	if (rival.addr)
		return fail(error,
			    "there are several variables called %s, as in %s and %s; name one as "
			    "@var(\"%s@FILE\")",
			    name, unit_of(object, &best)->name, unit_of(object, &rival)->name,
			    name);
	if (best_rank) {
		*variable = describe(object, &best);
		return true;
	}
	if (!is_elsewhere && find_global_symbol(object, name, variable)) {
		if (index && !(site && site->body && site->object == object &&
			       find_declaration(site, variable)))
			type_by_alias(index, variable);
		return true;
	}
	if (!index)
		return false;
	if (!file && site && site->body && site->object == object &&
	    find_import(site, name, variable))
		return true;
	error_set(error, 0, "%s has no global variable %s%s%s", object_name(object), name,
		  file ? " in " : "", file ?: "");
	error->code = ENOENT;
	return false;
}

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
static struct expression choose_expression(Dwarf_Die *die, Dwarf_Attribute *attribute, u64 address,
					   u64 view)
{
	struct reader views = find_views(die);
	struct expression expression, first_value = {};
	Dwarf_Addr base, start, end;
	bool is_first = true;

	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(attribute, at, &base, &start, &end, &expression.operations,
				      &expression.count)) > 0;
	     is_first = false) {
		u64 start_view = views.failed ? 0 : reader_leb(&views);
		u64 end_view = views.failed ? 0 : reader_leb(&views);
		bool has_begun = start < address || (start == address && start_view <= view);

		if (has_begun && (address < end || (address == end && view < end_view)))
			return expression;
		if (is_first && start == address && !has_begun)
			first_value = expression;
	}
	return first_value;
}

static struct location locate_by_dwarf(const struct code_site *site, Dwarf_Die *die, u64 address,
				       u32 view)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin = *die;

	if (location_attribute(die, DW_AT_location, &attribute)) {
		struct expression expression = choose_expression(die, &attribute, address, view);

		return location_evaluate(site, &attribute, expression.operations, expression.count);
	}
	if (dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
		return location_of_constant(site->object, &attribute);
	/* A static local is located once, for all the copies of its function. */
	if (dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin) &&
	    dwarf_attr(&origin, DW_AT_location, &attribute) && !has_location_list(&origin)) {
		struct expression expression =
			choose_expression(&origin, &attribute, address, view);

		return location_evaluate(
			&(struct code_site){ .object = site->object, .moment = MOMENT_INSIDE },
			&attribute, expression.operations, expression.count);
	}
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

/* A register that brings an argument holds, at the entry, the address of one that is in memory. */
static bool brings_argument(struct object *object, u64 number)
{
	const struct machine *machine = machine_find(object_machine(object));

	for (unsigned i = 0; machine && i < machine->argument_count; i++)
		if (machine->arguments[i] == number)
			return true;
	return false;
}

/* Whether the DWARF gives one place for the whole function, and that is in its frame. */
static bool is_homed_in_frame(struct object *object, Dwarf_Die *die)
{
	struct expression expression = only_expression(die, &(Dwarf_Attribute){});
	u8 atom = expression.count ? expression.operations->atom : 0;

	return atom == DW_OP_fbreg || atom == DW_OP_bregx ||
	       (atom >= DW_OP_breg0 && atom <= DW_OP_breg31 &&
		!brings_argument(object, atom - DW_OP_breg0));
}

/*
 * An address at which the frame has been made, or 0. LLVM's frame base is a register, and means
 * nothing elsewhere; a function that makes its frame late has none at the end of its prologue.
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

/* Whether a parameter's home is where it was passed, and how far above the frame address that is.
 */
static bool is_homed_in_caller(const struct code_site *site, Dwarf_Die *die, s64 *offset)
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
	       is_homed_in_frame(site->object, &die) && is_homed_in_caller(site, &die, &offset) &&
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
	bool is_homed = is_homed_in_frame(site->object, &die);
	struct location location = {};
	struct instruction instruction;
	s64 offset;

	if (!is_homed)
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
	if (is_homed || die_flag(&function, DW_AT_external))
		location = call_locate_parameter(site, variable->name,
						 dwarf_hasattr(&die, DW_AT_location));
	if (is_homed && !location_exists(&location) && is_homed_in_caller(site, &die, &offset))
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
	if (!variable->is_parameter && go_is_at_entry(site) &&
	    is_homed_in_frame(site->object, &die))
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
	Dwarf_Die die = variable->die;
	struct location location = {};

	if (variable->import_slot) {
		struct arena *arena = object_arena(variable->object);

		location_add(&location, variable->object,
			     term_read(arena, term_leaf(arena, TERM_ADDRESS, variable->import_slot),
				       sizeof(u64)),
			     true, 0);
		return location;
	}
	if (!die.addr) {
		const struct object_symbol *symbol =
			object_symbol(variable->object, variable->name);
		enum term_kind kind = symbol->kind == OBJECT_SYMBOL_THREAD_LOCAL ?
					      TERM_THREAD_LOCAL :
					      TERM_ADDRESS;

		location_add(&location, variable->object,
			     term_leaf(object_arena(variable->object), kind, symbol->address), true,
			     0);
		return location;
	}
	if (site && site->body && site->moment > MOMENT_INSIDE && variable->is_result)
		return go_locate_value(site, &die);
	if (!site || !site->body || site->moment > MOMENT_INSIDE)
		site = &nowhere;
	if (site->body && site->body->unit->language == LANGUAGE_GO)
		return locate_in_go(site, variable);
	if (site->body && is_never_passed(site, variable))
		return location;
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

void variable_explain_absence(const struct code_site *site, const struct code_variable *variable,
			      struct error *error)
{
	struct statements statements = {};
	const struct row *nearest = NULL;
	struct code_variable there;

	if (variable_locate(site, variable).is_in_vector_register) {
		error_set(error, 0,
			  "'%s' is in a floating-point or vector register here, which a probe "
			  "cannot read",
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
		if (variable_find(other, variable->name, &there) && is_live(other, &there))
			nearest = row;
	}
	vec_free(&statements);
	if (nearest)
		error_set(error, 0, "'%s' is optimised out here; it can be read at %s:%d",
			  variable->name, nearest->file, nearest->line);
	else
		error_set(error, 0,
			  "'%s' is optimised out here, and at every other line of this copy of %s",
			  variable->name, site ? site->function : "the code");
}

bool variables_await_prologue(const struct code_site *site)
{
	Dwarf_Die function = site->body->function->die;

	die_for_each_child(child, &function) {
		if (is_homed_in_frame(site->object, child))
			return true;
	}
	return false;
}

size_t variables_count_missing(const struct code_site *site)
{
	struct variables variables = {};
	size_t count = 0;

	variables_list(site, &variables);
	vec_for_each(variable, &variables)
		count += variable->is_parameter && !is_live(site, variable);
	vec_free(&variables);
	return count;
}
