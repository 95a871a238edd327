/* `spile probe`: showing the lines, variables and functions that there are to probe. */
#include <limits.h>
#include <stdio.h>

#include "base/diag.h"
#include "base/search.h"
#include "cmd/probe/probe.h"
#include "event/filter.h"
#include "event/source.h"
#include "symbols/symbol.h"

enum {
	CLOSING_LIMIT = 16 /* lines without code that may end a function */
};

/* The sites in all copies of one function, or in one file, sorted by line. */
struct excerpt {
	struct code_site **first, **end;
	int base; /* the line that numbers count from */
};

static int declaration_of(const struct code_site *site)
{
	return site->scope->function->line;
}

static int compare_by_line(const void *first, const void *second)
{
	const struct code_site *a = *(struct code_site *const *)first;
	const struct code_site *b = *(struct code_site *const *)second;

	return strcmp(a->file, b->file)		 ?:
		       a->line - b->line	 ?:
		       !b->refusal - !a->refusal ?:
						   compare_u64(a->address, b->address);
}

static int compare_by_function(const void *first, const void *second)
{
	const struct code_site *a = *(struct code_site *const *)first;
	const struct code_site *b = *(struct code_site *const *)second;

	return strcmp(a->file, b->file)			     ?:
		       declaration_of(a) - declaration_of(b) ?:
		       strcmp(a->function, b->function)	     ?:
							       compare_by_line(first, second);
}

/* After its last statement, a function extends to the next closing brace in the first column. */
static int find_closing(const struct names *source, int last)
{
	for (int line = last; line > 0 && line <= MIN((int)source->count, last + CLOSING_LIMIT);
	     line++) {
		const char *text = source->items[line - 1];

		if (text[0] == '}' ||
		    (line == last && text[0] != '\t' && strchr(text, '}') && text[0] != ' '))
			return line;
	}
	return last;
}

static void print_source(const struct excerpt *excerpt, const struct event_range *range,
			 const struct names *source)
{
	struct code_site **site = excerpt->first;
	s64 last = range->function ? find_closing(source, excerpt->end[-1]->line) : INT_MAX;

	last = MIN(MIN(last, (s64)source->count), (s64)excerpt->base + range->last);
	for (s64 line = MAX(1, (s64)excerpt->base + range->first); line <= last; line++) {
		while (site < excerpt->end && (*site)->line < line)
			site++;
		if (site < excerpt->end && (*site)->line == line && !(*site)->refusal)
			probe_print("%7" PRId64 "  %s", line - excerpt->base,
				    source->items[line - 1]);
		else
			probe_print("%9s%s", "", source->items[line - 1]);
	}
}

static void print_places(const struct excerpt *excerpt)
{
	for (struct code_site **each = excerpt->first, **end; each < excerpt->end; each = end) {
		const struct code_site *site = *each;
		const struct object_symbol *symbol = object_symbol_at(site->object, site->address);

		for (end = each; end < excerpt->end && (*end)->line == site->line;)
			end++;
		if (site->refusal)
			continue;
		AUTO_TEXT struct text place = {};

		if (symbol)
			text_printf(&place, "  %s+%" PRIu64, symbol->name,
				    site->address - symbol->address);
		if (end - each > 1)
			text_printf(&place, " and %td more", end - each - 1);
		probe_print("%7d  %s:%d%s", site->line - excerpt->base, site->file, site->line,
			    text_string(&place));
	}
}

static void print_excerpt(struct event_target *target, const struct excerpt *excerpt,
			  const struct event_range *range)
{
	const struct code_site *model = *excerpt->first, *refused = NULL;
	const struct names *source = event_source_lines(target, model);
	size_t refused_count = 0;

	probe_print("<%s%s%s:%d>", range->function ? model->function : "",
		    range->function ? "@" : "", model->file, range->first);
	if (source && (size_t)excerpt->end[-1]->line <= source->count)
		print_source(excerpt, range, source);
	else
		print_places(excerpt);
	for (struct code_site **site = excerpt->first; site < excerpt->end; site++) {
		if ((*site)->refusal &&
		    (site == excerpt->first || site[-1]->line != (*site)->line) && !refused_count++)
			refused = *site;
	}
	fflush(stdout);
	if (refused)
		report_warning("the kernel allows no event at %zu line%s with code\nat line %d: %s",
			       refused_count, refused_count > 1 ? "s" : "",
			       refused->line - excerpt->base, refused->refusal);
}

static bool shares_excerpt(const struct code_site *a, const struct code_site *b, bool by_function)
{
	return streq(a->file, b->file) &&
	       (!by_function || scope_same_function(a->scope->function, b->scope->function));
}

/* The line that declares a function often has no code. A probe there means the entry. */
static void add_entries(struct event_target *target, const struct event_range *range,
			struct code_sites *sites)
{
	const struct code_query query = { .function = range->function, .file = range->file };
	struct code_sites entries = {};
	struct map declared = { .arena = target->arena };
	struct error ignored;

	vec_for_each(site, sites) {
		if ((*site)->line == declaration_of(*site))
			*map_put_number(&declared, (uintptr_t)(*site)->scope->function) = *site;
	}
	code_sites_find(target->object, &query, &entries, &ignored);
	vec_for_each(entry, &entries) {
		if ((*entry)->file &&
		    !map_get_number(&declared, (uintptr_t)(*entry)->scope->function))
			vec_push(sites, *entry);
	}
	vec_free(&entries);
}

bool probe_show_lines(struct event_target *target, const char *lines, struct error *error)
{
	struct code_sites sites = {};
	struct event_range range;

	if (!event_range_parse(target->arena, lines, &range, error) ||
	    !event_sites_of_lines(target, &range, &sites, error))
		return false;
	if (range.function && !range.first)
		add_entries(target, &range, &sites);
	vec_sort(&sites, range.function ? compare_by_function : compare_by_line);
	for (struct code_site **first = sites.items, **end; first < sites.items + sites.count;
	     first = end) {
		for (end = first; end < sites.items + sites.count &&
				  shares_excerpt(*first, *end, range.function);)
			end++;
		if (first != sites.items)
			putchar('\n');
		print_excerpt(target,
			      &(struct excerpt){ first, end,
						 range.function ? declaration_of(*first) : 0 },
			      &range);
	}
	vec_free(&sites);
	return true;
}

static void print_variables(struct event_target *target, const struct event_site *site,
			    const struct probe_settings *settings)
{
	const char *filter = settings->filter ?: "!__k???tab_* & !__crc_* & !__UNIQUE_ID_*";
	struct event_variables variables = {};
	size_t shown = 0;

	event_variables_list(target, site, settings->shows_globals, &variables);
	probe_print("\t@<%s>", event_site_describe(target->arena, site));
	vec_for_each(variable, &variables) {
		AUTO_TEXT struct text type = {};

		if (!event_filter_passes(filter, variable->name))
			continue;
		type_describe(variable->type, &type);
		probe_print("\t\t%s\t%s", text_string(&type), variable->name);
		shown++;
	}
	if (!shown)
		puts("\t\t(none)");
}

bool probe_show_variables(struct event_target *target, const char *point,
			  const struct probe_settings *settings, struct error *error)
{
	struct event_sites sites = {};
	struct event_spec spec;

	if (!event_spec_parse(target->arena, point, &spec, error) ||
	    (settings->filter && !event_filter_check(settings->filter, error)))
		return false;
	if (spec.arguments.count)
		return fail(error, "-V takes a probe point with no arguments");
	if (!event_sites_find(target, &spec.point, &sites, error))
		return false;

	const struct event_site *first = sites.items;

	if (!event_target_has_dwarf(target, error) &&
	    !(first->symbol && event_target_prototype(target, first->symbol)))
		return false;
	probe_print("Available variables at %s", spec.point.text);
	vec_for_each(site, &sites)
		print_variables(target, site, settings);
	return true;
}

static void add_function(struct arena *arena, const char *symbol, const char *filter,
			 bool keeps_mangled, struct names *names)
{
	AUTO_TEXT struct text name = {};

	if (symbol_is_fragment(symbol) || symbol_is_prefix(symbol))
		return;
	(keeps_mangled ? symbol_add_escaped : symbol_add_demangled)(&name, symbol);
	if (event_filter_passes(filter, text_string(&name)))
		vec_push_in(arena, names, arena_strdup(arena, text_string(&name)));
}

bool probe_show_functions(struct event_target *target, const char *filter,
			  const struct probe_settings *settings, struct error *error)
{
	size_t count = 0;
	const struct object_symbol *symbols =
		target->object ? object_symbols(target->object, &count) : NULL;
	const struct kallsyms *kallsyms = NULL;
	struct names names = {};

	if (!event_filter_check(filter, error) ||
	    (!target->object && !(kallsyms = kallsyms_running(error))))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (symbols[i].kind <= OBJECT_SYMBOL_IFUNC)
			add_function(target->arena, symbols[i].name, filter,
				     settings->keeps_mangled, &names);
	}
	for (size_t i = 0; kallsyms && i < kallsyms->symbols.count; i++) {
		const struct kernel_symbol *symbol = &kallsyms->symbols.items[i];

		if (kernel_symbol_is_code(symbol) && event_target_owns(target, symbol))
			add_function(target->arena, symbol->name, filter, settings->keeps_mangled,
				     &names);
	}
	names_sort(&names);
	vec_for_each(name, &names) {
		if (name == names.items || !streq(name[-1], *name))
			puts(*name);
	}
	return true;
}
