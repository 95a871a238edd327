/* Decides whether a symbol, or a function of the DWARF, has the name that a query asks for. */
#include <ctype.h>

#include "debuginfo/elf/go_table.h"
#include "debuginfo/name/demangle.h"
#include "debuginfo/name/function_name.h"
#include "debuginfo/search/full_name.h"
#include "debuginfo/search/search.h"

/* Words that the demangler produces from abbreviations, so a mangled name need not contain them. */
static const char implied_words[] = "operator basic_string basic_istream basic_ostream "
				    "basic_iostream allocator";

/* The longest word that any mangled name must hold to match @base; it may be empty. */
static const char *find_needle(struct arena *arena, const char *base)
{
	const char *best = "";

	if (starts_with(base, "operator") || strchr(base, '{'))
		return best;
	for (const char *at = base; *at && *at != '['; at += *at != '\0' && *at != '[') {
		size_t length = 0;

		while (isalnum((u8)at[length]) || at[length] == '_')
			length++;

		const char *word = arena_strndup(arena, at, length);

		if (length > strlen(best) && !strstr(implied_words, word))
			best = word;
		at += length;
	}
	return best;
}

void code_names_begin(struct code_search *search, bool is_literal)
{
	struct code_names *names = &search->names;
	const char *pattern = search->query->function;
	AUTO_TEXT struct text shown = {}, base = {};

	names->is_glob = !is_literal && is_glob(pattern);
	names->how = is_literal ? NAME_LITERAL : 0;
	names->answers.arena = names->origins.arena = &names->arena;
	if (function_name_is_mangled(pattern) && !names->is_glob)
		symbol_add_demangled(&shown, pattern);
	function_name_add_base(&base, shown.length ? shown.bytes : pattern, names->is_glob);
	names->base = arena_strdup(&names->arena, text_string(&base));
	names->base_is_glob = names->is_glob;
	names->needle = find_needle(&names->arena, names->base);

	/* The DWARF and the demangler name closures, and the types of conversions, differently. */
	if (names->base[0] == '{' || starts_with(names->base, "operator ")) {
		names->base = names->base[0] == '{' ? "{*" : "operator *";
		names->base_is_glob = true;
	}
}

static bool text_matches(const char *pattern, bool is_glob, const char *name)
{
	return streq(pattern, name) || (is_glob && glob_matches(pattern, name));
}

/* A key that is the same for all the copies of a function. */
static uintptr_t origin_of(const struct code_scope *function)
{
	return (uintptr_t)die_origin(function->die).addr;
}

void code_names_admit(struct code_search *search, const struct code_scope *function)
{
	map_add_number(&search->names.origins, origin_of(function));
}

static bool names_function(const struct code_search *search, const struct code_scope *function)
{
	const struct code_names *names = &search->names;
	const char *pattern = search->query->function;
	AUTO_TEXT struct text base = {};
	Dwarf_Die die = function->die;

	function_name_add_base(&base, function->name, false);
	if (!text_matches(names->base, names->base_is_glob, text_string(&base)) &&
	    !text_matches(names->base, names->base_is_glob, function->name))
		return false;
	if (map_get_number(&names->origins, origin_of(function)) ||
	    function_name_matches(pattern, die_qualified_name(search->object, &die),
				  names->how | NAME_STAR_ENTERS))
		return true;

	const char *linkage = full_name_linkage(die);

	return linkage &&
	       (streq(pattern, linkage) ||
		function_name_matches(pattern, full_name_of_symbol(search->object, linkage),
				      names->how));
}

bool code_search_names(struct code_search *search, const struct code_scope *function)
{
	static char yes, no;

	if (!function->name[0])
		return false;
	if (text_matches(search->query->function, search->names.is_glob, function->name))
		return true;
	/* Most names are of C, and have nothing more to them. */
	if (!strpbrk(function->name, "<[{ ") &&
	    !text_matches(search->names.base, search->names.base_is_glob, function->name))
		return false;

	void **answer = map_put_number(&search->names.answers, origin_of(function));

	if (!*answer)
		*answer = names_function(search, function) ? &yes : &no;
	return *answer == &yes;
}

/* Thunks, and the wrappers of thread-local variables, have another's name within their own. */
static bool is_special(const char *name)
{
	return starts_with(name, "_ZT") || starts_with(name, "_ZG");
}

static bool demangled_matches(const struct code_search *search, const char *name)
{
	const char *pattern = search->query->function;
	AUTO_TEXT struct text shown = {};

	if (!strstr(name, search->names.needle))
		return false;
	symbol_add_demangled(&shown, name);
	if (streq(pattern, text_string(&shown)))
		return true;
	return !is_special(name) && !symbol_is_fragment(name) &&
	       function_name_matches(pattern, text_string(&shown),
				     search->names.how | (search->has_dwarf ? 0 : NAME_STAR_JOINS));
}

/* Go calls an instance of a generic function through a wrapper that has the real types. */
static bool go_matches(const struct code_search *search, const struct go_function *function)
{
	if (go_function_borrows_name(function))
		return false;
	if (text_matches(search->query->function, search->names.is_glob, function->name))
		return true;
	return !function->is_wrapper && strchr(function->name, '[') &&
	       function_name_matches(search->query->function, function->name, search->names.how);
}

const char *code_names_symbol(const struct code_search *search, const struct object_symbol *symbol)
{
	const char *pattern = search->query->function, *name = symbol->name;
	const struct go_function *go =
		search->has_go ? go_function_at(search->object, symbol->address) : NULL;

	if (streq(pattern, name) && !(go && go_function_borrows_name(go) && streq(name, go->name)))
		return name;
	if (symbol->kind == OBJECT_SYMBOL_LABEL)
		return NULL;
	if (go)
		return symbol->size && go_matches(search, go) ? go->name : NULL;

	bool is_mangled = function_name_is_mangled(name);
	bool may_match = strncmp(pattern, name, strcspn(pattern, "*?[\\")) == 0;

	if ((!may_match && !is_mangled) || symbol_is_prefix(name))
		return NULL;

	AUTO_FREE char *stem =
		may_match ? xasprintf("%.*s", (int)symbol_stem_length(name), name) : NULL;

	if (!(stem && !symbol_is_fragment(name) &&
	      text_matches(pattern, search->names.is_glob, stem)) &&
	    !(is_mangled && demangled_matches(search, name)))
		return NULL;
	if (!name[symbol_stem_length(name)] || symbol_is_fragment(name))
		return name;
	return arena_strndup(object_arena(search->object), name, symbol_stem_length(name));
}
