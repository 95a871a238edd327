/*
 * Identical code folding: GCC (-fipa-icf) or the linker (--icf) merges functions that compiled to
 * the same code. Their calls cannot be told apart, so the user is warned. An alias is different, as
 * it has no definition of its own.
 *
 * One function survives. Each that was folded into it remains as a symbol at the survivor's
 * address, as a jump to the survivor, or only as a DIE with no code.
 */
#include "base/diag.h"
#include "debuginfo/dwarf/index.h"
#include "debuginfo/name/function_name.h"
#include "debuginfo/search/full_name.h"
#include "debuginfo/search/search.h"

enum {
	JUMP_SIZE_LIMIT = 9, /* a landing pad and a jump */
	NAMES_SHOWN = 8,
};

/* The functions that one run of code stands for. */
struct fold {
	const struct code_site *site;
	VEC(const struct object_symbol *) symbols;
	struct names names;
	struct map seen;
	bool is_guess;
};

struct folds {
	struct object *object;
	struct index *index; /* or NULL */
	struct arena arena;
	struct map by_entry;
	VEC(struct fold *) all;
};

static bool have_same_type(Dwarf_Die *a, Dwarf_Die *b)
{
	Dwarf_Die first = {}, second = {};

	if (die_reference(a, DW_AT_type, &first))
		dwarf_peel_type(&first, &first);
	if (die_reference(b, DW_AT_type, &second))
		dwarf_peel_type(&second, &second);
	return first.addr == second.addr ||
	       (first.addr && second.addr && dwarf_tag(&first) == DW_TAG_pointer_type &&
		dwarf_tag(&second) == DW_TAG_pointer_type);
}

/* The same result, parameters and locals. */
static bool have_same_shape(Dwarf_Die *a, Dwarf_Die *b)
{
	Dwarf_Die first, second;
	bool has_first = !dwarf_child(a, &first), has_second = !dwarf_child(b, &second);

	while (has_first && has_second && dwarf_tag(&first) == dwarf_tag(&second) &&
	       have_same_type(&first, &second)) {
		has_first = !dwarf_siblingof(&first, &first);
		has_second = !dwarf_siblingof(&second, &second);
	}
	return !has_first && !has_second && have_same_type(a, b);
}

/* With link-time optimisation, the units of the source files have no code. */
static bool unit_has_code(struct dwarf_unit *unit)
{
	unit_find_functions(unit);
	return unit->functions.count > 0;
}

/* GCC folds only within a unit, unless it optimises at link time. */
static bool could_fold(struct body *body, Dwarf_Die *codeless)
{
	Dwarf_Die original = die_origin(body->function->die);

	return original.cu == codeless->cu || !unit_has_code(unit_of(body->object, codeless));
}

/*
 * Whether the source defines a function called @name that was folded into @body. A function that
 * only jumps to @body may be a real wrapper, so with @is_jump their types must match too.
 */
static bool was_folded_into(struct body *body, const char *name, bool is_jump)
{
	AUTO_VEC struct index_matches matches = {};
	AUTO_TEXT struct text base = {};
	Dwarf_Die original = die_origin(body->function->die);
	bool found = false;

	function_name_add_base(&base, full_name_of_symbol(body->object, name), false);
	index_find_name(index_open(body->object, IGNORE_ERROR), text_string(&base),
			INDEX_KIND(SCAN_CODELESS) | (is_jump ? 0 : INDEX_KIND(SCAN_FUNCTION)),
			&matches);
	vec_for_each(match, &matches) {
		if (match->kind == SCAN_CODELESS) {
			found |= could_fold(body, &match->die) &&
				 (!is_jump || have_same_shape(&original, &match->die));
		} else {
			const struct body *other = body_of(body->object, &match->die);

			found |= !other || other->function->entry == body->function->entry;
		}
	}
	return found;
}

/* Where the symbol's code jumps to, if that is all that it does; or 0. */
static u64 jump_target(struct object *object, const struct object_symbol *symbol)
{
	struct instruction instruction;

	if (!symbol->size || symbol->size > JUMP_SIZE_LIMIT ||
	    !flow_first_instruction(object, symbol->address, &instruction))
		return 0;
	return instruction.kind == INSTRUCTION_JUMP ? instruction.target : 0;
}

/* If two wrappers of @body were folded together, the folded one still jumps straight to @body. */
static bool has_wrapper(struct body *body)
{
	unit_find_functions(body->unit);
	vec_for_each(die, &body->unit->functions) {
		const struct body *other = body_of(body->object, die);
		const struct object_symbol *symbol =
			other ? object_symbol_at(body->object, other->function->entry) : NULL;

		if (symbol && jump_target(body->object, symbol) == body->function->entry)
			return true;
	}
	return false;
}

u64 code_folds_follow(struct object *object, const struct object_symbol *symbol)
{
	u64 target = jump_target(object, symbol);
	struct body *body = target ? body_at(object, target) : NULL;

	if (body && body->function->entry == target && !body_at(object, symbol->address) &&
	    was_folded_into(body, symbol->name, true) && !has_wrapper(body))
		return target;
	return symbol->address;
}

/* The DIE that a clone was made from, if GCC may have folded another function into it. */
static bool find_original(struct body *body, Dwarf_Die *original)
{
	if (!body || !body->is_clone || body->function->is_tail || !body->unit->is_from_gcc)
		return false;
	*original = die_origin(body->function->die);
	return true;
}

/* With link-time optimisation no function has code in its own unit, so only the index can tell. */
static bool has_left_no_trace(struct object *object, Dwarf_Die *codeless)
{
	const char *name = dwarf_diename(codeless);
	AUTO_VEC struct index_matches matches = {};

	if (!name || object_symbol(object, full_name_linkage(*codeless) ?: name))
		return false;
	if (unit_has_code(unit_of(object, codeless)))
		return !dwarf_hasattr_integrate(codeless, DW_AT_external);
	index_find_name(index_open(object, IGNORE_ERROR), name, INDEX_CODE, &matches);
	return !matches.count;
}

/*
 * If GCC then clones the survivor, the folded function loses its symbol too. Nothing links the two,
 * and a function whose calls were all optimised away looks the same, so this is only a guess.
 */
static bool may_be_twins(struct object *object, Dwarf_Die *original, Dwarf_Die *codeless)
{
	return original->cu == codeless->cu && original->addr != codeless->addr &&
	       have_same_shape(original, codeless) &&
	       die_file(object, codeless, DW_AT_decl_file) ==
		       die_file(object, original, DW_AT_decl_file) &&
	       has_left_no_trace(object, codeless);
}

/* The functions with code that may have been compiled from those of the unit of @codeless. */
static void find_compiled(struct object *object, Dwarf_Die *codeless, struct index_matches *matches)
{
	struct dwarf_unit *unit = unit_of(object, codeless);

	unit_find_functions(unit);
	vec_for_each(die, &unit->functions)
		vec_push(matches, (struct index_match){ SCAN_FUNCTION, *die, false });
	vec_for_each(die, &unit->codeless) {
		if (!unit->functions.count && dwarf_diename(die) && have_same_shape(die, codeless))
			index_find_name(index_open(object, IGNORE_ERROR), dwarf_diename(die),
					INDEX_KIND(SCAN_FUNCTION), matches);
	}
}

static void add_twins(struct code_search *search, Dwarf_Die *codeless)
{
	const struct code_scope function = {
		.die = *codeless,
		.name = dwarf_diename(codeless) ?: "",
		.file = die_file(search->object, codeless, DW_AT_decl_file),
	};
	const char *file = search->query->file;
	AUTO_VEC struct index_matches compiled = {};
	AUTO_VEC struct bodies twins = {};
	Dwarf_Die original, chosen = {};

	if (!code_search_names(search, &function) ||
	    (file && !(function.file && source_file_matches(file, function.file))))
		return;
	search->functions_matched++;
	find_compiled(search->object, codeless, &compiled);
	vec_for_each(match, &compiled) {
		struct body *body = body_of(search->object, &match->die);

		if (!find_original(body, &original) ||
		    !may_be_twins(search->object, &original, codeless))
			continue;
		if (chosen.addr && chosen.addr != original.addr) {
			twins.count = 0; /* it is like two functions, so there is no telling */
			break;
		}
		chosen = original;
		vec_push(&twins, body);
	}
	vec_for_each(body, &twins) {
		if (map_add_number(&search->entries, (*body)->function->entry)) {
			vec_push(&search->found, code_site_entering(*body));
			(*vec_last(&search->found))->function = function.name;
		}
	}
}

void code_folds_find_lost(struct code_search *search)
{
	AUTO_VEC struct index_matches matches = {};

	index_find_name(index_open(search->object, IGNORE_ERROR), search->names.base,
			INDEX_KIND(SCAN_CODELESS), &matches);
	vec_for_each(match, &matches)
		add_twins(search, &match->die);
}

static void add_name(struct folds *folds, struct fold *fold, const char *name)
{
	void **mark = map_put(&fold->seen, name);

	if (!*mark)
		vec_push_in(&folds->arena, &fold->names, name);
	*mark = fold;
}

static void find_symbols(struct folds *folds)
{
	size_t count;
	const struct object_symbol *symbols = object_symbols(folds->object, &count);

	for (const struct object_symbol *each = symbols; each < symbols + count; each++) {
		if (each->kind != OBJECT_SYMBOL_FUNCTION || !each->size)
			continue;

		struct fold *fold = map_get_number(&folds->by_entry, each->address);

		if (!fold && folds->index &&
		    map_get_number(&folds->by_entry, jump_target(folds->object, each)))
			fold = map_get_number(&folds->by_entry,
					      code_folds_follow(folds->object, each));
		if (fold)
			vec_push_in(&folds->arena, &fold->symbols, each);
	}
}

/* With no DWARF, an alias can be recognised only by the naming conventions of libraries. */
static bool looks_like_alias(const struct object_symbol *symbol)
{
	return symbol->is_weak || symbol->name[0] == '_' || ends_with(symbol->name, "64");
}

/* An allocator gives one function many names on purpose: free, tc_free, operator delete. */
static bool is_allocator(const struct fold *fold)
{
	static const char *const names[] = {
		"aligned_alloc", "calloc",	   "free",    "malloc",	 "malloc_usable_size",
		"memalign",	 "posix_memalign", "pvalloc", "realloc", "reallocarray",
		"valloc",
	};
	static const char *const operators[] = { "_Znw", "_Zna", "_Zdl", "_Zda" };
	bool found = false;

	vec_for_each(symbol, &fold->symbols) {
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			found |= streq((*symbol)->name, names[i]);
		for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
			found |= starts_with((*symbol)->name, operators[i]);
	}
	return found;
}

/* The variants of a constructor demangle alike, and so count as one. */
static void name_by_symbols(struct folds *folds, struct fold *fold)
{
	struct body *body = fold->site->body;

	/* The assembler writes a DIE for each alias. */
	if (body ? body->unit->language == LANGUAGE_ASSEMBLY : is_allocator(fold))
		return;
	if (body)
		add_name(folds, fold, full_name_of_function(body, body->function));
	vec_for_each(each, &fold->symbols) {
		const char *name = (*each)->name;
		bool is_defined;

		if (function_name_is_mangled(name))
			is_defined = true;
		else if (body)
			is_defined = !streq(name, body->function->name) &&
				     was_folded_into(body, name, false);
		else
			is_defined = !looks_like_alias(*each);
		if (is_defined)
			add_name(folds, fold, full_name_of_symbol(folds->object, name));
	}
}

static void name_by_likeness(struct folds *folds, struct fold *fold)
{
	struct body *body = fold->site->body;
	Dwarf_Die original;

	if (!find_original(body, &original))
		return;

	struct dwarf_unit *unit = unit_of(folds->object, &original);

	unit_find_functions(unit);
	vec_for_each(die, &unit->codeless) {
		if (may_be_twins(folds->object, &original, die)) {
			add_name(folds, fold, die_qualified_name(folds->object, die));
			fold->is_guess = true;
		}
	}
}

static bool unit_has_entry(struct folds *folds, struct dwarf_unit *unit)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit->root, at, &base, &start, &end)) > 0;) {
		if (map_get_number(&folds->by_entry, start))
			return true;
	}
	return false;
}

/* gold drops the symbol of a static function that it folds, but points its DIE at the survivor. */
static void name_by_dies(struct folds *folds)
{
	Dwarf_Addr entry;

	for (struct dwarf_unit *unit = NULL; (unit = unit_next(folds->object, unit));) {
		if (unit->language == LANGUAGE_ASSEMBLY || !unit_has_entry(folds, unit))
			continue;
		unit_find_functions(unit);
		vec_for_each(die, &unit->functions) {
			struct fold *fold = dwarf_lowpc(die, &entry) ?
						    NULL :
						    map_get_number(&folds->by_entry, entry);
			struct body *body =
				fold && fold->site->body ? body_of(folds->object, die) : NULL;

			if (body &&
			    !scope_same_function(body->function, fold->site->body->function))
				add_name(folds, fold,
					 full_name_linkage(body->function->die) ?
						 full_name_of_function(body, body->function) :
						 die_qualified_name(folds->object, die));
		}
	}
}

static void warn(struct diagnostics *diagnostics, const struct fold *fold, size_t others)
{
	AUTO_TEXT struct text text = {};
	size_t count = fold->names.count, shown = MIN(count, NAMES_SHOWN);

	for (size_t i = 0; i < shown; i++)
		text_printf(&text, "%s%s",
			    !i		   ? "" :
			    i + 1 == count ? " and " :
					     ", ",
			    fold->names.items[i]);
	if (shown < count)
		text_printf(&text, " and %zu more", count - shown);
	text_add_string(&text, fold->is_guess ?
				       " may have been folded into one function by GCC; if "
				       "so, its probe fires for calls of each" :
				       " share one copy of their code, so its probe fires for "
				       "calls of each");
	if (others)
		text_printf(&text,
			    "\n%zu more of the probed functions %s shared too; -v names them",
			    others, others > 1 ? "are" : "is");
	if (fold->site->body)
		text_add_string(&text, "\nTo keep them apart, build with -fno-ipa-icf and link "
				       "without --icf.");
	report_warning_to(diagnostics, "%s", text.bytes);
}

void code_folds_warn(const struct code_search *search)
{
	struct diagnostics *diagnostics = search->query->diagnostics ?: &process_diagnostics;
	struct folds folds = { search->object,
			       .index = search->has_dwarf ?
						index_open(search->object, IGNORE_ERROR) :
						NULL };

	folds.by_entry.arena = &folds.arena;
	vec_for_each(site, &search->found) {
		if ((*site)->is_inline ||
		    map_get_number(&folds.by_entry, code_site_function(*site)))
			continue;

		struct fold *fold = arena_new(&folds.arena, struct fold);

		*fold = (struct fold){ .site = *site, .seen.arena = &folds.arena };
		*map_put_number(&folds.by_entry, code_site_function(*site)) = fold;
		vec_push_in(&folds.arena, &folds.all, fold);
	}
	if (folds.all.count)
		find_symbols(&folds);
	vec_for_each(fold, &folds.all) {
		name_by_symbols(&folds, *fold);
		name_by_likeness(&folds, *fold);
	}
	if (folds.index && object_section(folds.object, ".note.gnu.gold-version"))
		name_by_dies(&folds);
	vec_retain(fold, &folds.all, (*fold)->names.count > 1);
	if (diagnostics->verbosity) {
		vec_for_each(fold, &folds.all)
			warn(diagnostics, *fold, 0);
	} else if (folds.all.count) {
		warn(diagnostics, folds.all.items[0], folds.all.count - 1);
	}
	arena_free(&folds.arena);
}
