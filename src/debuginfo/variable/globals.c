/* Finds a global variable by its name: in the DWARF, else among the symbols or the imports. */
#include "debuginfo/dwarf/index.h"
#include "debuginfo/elf/linking.h"
#include "debuginfo/type/dwarf.h"
#include "debuginfo/variable/variables_private.h"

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
	const struct body *body = site ? site->body : NULL;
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
	struct code_variable variable = variable_of_die(object, die);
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
	AUTO_VEC struct index_matches matches = {};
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
}

/* A static member is defined outside its class, so the index has only the end of its name. */
static void find_by_name(struct object *object, struct index *index, const char *name,
			 struct index_matches *matches)
{
	const char *colon = strrchr(name, ':');

	index_find_name(index, name, INDEX_KIND(SCAN_VARIABLE), matches);
	if (matches->count || !colon)
		return;
	index_find_name(index, colon + 1, INDEX_KIND(SCAN_VARIABLE), matches);
	vec_retain(match, matches, streq(die_qualified_name(object, &match->die), name));
}

/* Go names a global with its package, as it does the function: "net/http.(*Server).Serve". */
static void find_in_package(const struct code_site *site, struct index *index, const char *name,
			    struct index_matches *matches)
{
	if (site->body->unit->language != LANGUAGE_GO)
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
	AUTO_VEC struct index_matches matches = {};
	Dwarf_Die best = {}, rival = {};
	size_t best_rank = 0;

	if (site && (site->object != object || !site->body))
		site = NULL;
	if (index)
		find_by_name(object, index, name, &matches);
	if (index && !matches.count && site)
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
	if (rival.addr)
		return fail(error,
			    "there are several variables called %s, as in %s and %s; name one as "
			    "@var(\"%s@FILE\")",
			    name, unit_of(object, &best)->name, unit_of(object, &rival)->name,
			    name);
	if (best_rank) {
		*variable = variable_of_die(object, &best);
		return true;
	}
	if (!matches.count && find_global_symbol(object, name, variable)) {
		if (index && !(site && find_declaration(site, variable)))
			type_by_alias(index, variable);
		return true;
	}
	if (!index)
		return false;
	if (!file && site && find_import(site, name, variable))
		return true;
	error_set(error, 0, "%s has no global variable %s%s%s", object_name(object), name,
		  file ? " in " : "", file ?: "");
	error->code = ENOENT;
	return false;
}
