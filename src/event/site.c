#include "event/site.h"

#include <limits.h>

#include "base/diag.h"
#include "event/source.h"

const char *event_site_describe(struct arena *arena, const struct event_site *site)
{
	return site->symbol ? arena_printf(arena, "%s+%" PRIu64, site->symbol, site->offset) :
			      site->place;
}

static bool add_site(struct event_target *target, const struct code_site *code,
		     struct event_sites *sites, struct error *error)
{
	const struct object_symbol *symbol = object_symbol_at(target->object, code->address);
	const struct event_site site = {
		.function = code->function,
		.symbol = symbol ? symbol->name : NULL,
		.offset = symbol ? code->address - symbol->address : 0,
		.place = event_target_format_code(target, code->address, error),
		.moment = code->moment,
		.refusal = code->refusal,
		.code = code,
	};

	if (site.place)
		vec_push_in(target->arena, sites, site);
	return site.place != NULL;
}

bool event_sites_of_lines(struct event_target *target, const struct event_range *range,
			  struct code_sites *sites, struct error *error)
{
	struct code_query query = { .function = range->function ?: "*",
				    .file = range->file ?: "*",
				    .is_relative = range->function != NULL,
				    .is_statement = true };

	vec_push_in(target->arena, &query.lines, (struct line_range){ range->first, range->last });
	return event_target_has_dwarf(target, error) &&
	       code_sites_find(target->object, &query, sites, error);
}

static bool find_pattern(struct event_target *target, const struct event_point *point,
			 struct code_sites *sites, struct error *error)
{
	const struct event_range all = { point->function, point->file, 0, INT_MAX };
	size_t kept = 0;

	if (!event_sites_of_lines(target, &all, sites, error))
		return false;
	vec_for_each(site, sites) {
		const struct names *lines = event_source_lines(target, *site);
		size_t line = (*site)->line;

		if (!lines)
			return fail(error,
				    "a pattern needs the source, and %s is not at hand\n"
				    "name its folder with -s",
				    (*site)->file);
		if (line && line <= lines->count &&
		    event_source_matches(point->pattern, lines->items[line - 1]))
			sites->items[kept++] = *site;
	}
	sites->count = kept;
	return kept || fail(error,
			    "no line of %s that has code matches '%s'\n"
			    "a pattern must match a whole line; end it with * for the rest",
			    point->function ?: point->file, point->pattern);
}

static bool add_address(struct object *object, u64 address, struct code_sites *sites,
			struct error *error)
{
	struct code_site *site = code_site_at(object, address, false, error);

	if (site)
		vec_push(sites, site);
	return site != NULL;
}

static bool is_in_file(struct object *object, u64 address, const char *file)
{
	const struct body *body = body_at(object, address);

	return body && body->function->file && source_file_matches(file, body->function->file);
}

/* An offset counts from a symbol, as in a disassembly; from one with no size it may go anywhere. */
static bool find_offset(struct object *object, const struct event_point *point,
			struct code_sites *sites, struct error *error)
{
	struct near near = { .wanted = point->function };
	size_t count;
	const struct object_symbol *symbols = object_symbols(object, &count);

	for (const struct object_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		if (!streq(symbol->name, point->function) ||
		    (point->file && !is_in_file(object, symbol->address, point->file)))
			continue;
		if (symbol->size && point->offset >= symbol->size)
			return fail(error, "%s has only %" PRIu64 " bytes", symbol->name,
				    symbol->size);
		if (!add_address(object, symbol->address + point->offset, sites, error))
			return false;
	}
	if (sites->count)
		return true;
	for (size_t i = 0; i < count; i++) {
		if (symbols[i].kind == OBJECT_SYMBOL_FUNCTION)
			near_offer(&near, symbols[i].name);
	}
	return fail(error, "%s has no symbol %s%s%s to count from%s", object_name(object),
		    point->function, point->file ? " in " : "", point->file ?: "",
		    near_advice(&near));
}

static bool find_code(struct event_target *target, const struct event_point *point,
		      struct code_sites *sites, struct error *error)
{
	const struct event_range line = { point->function, point->file, point->line, point->line };
	struct code_query query = { .function = point->function,
				    .file = point->file,
				    .only_calls = target->skips_inlines };

	switch (point->kind) {
	case EVENT_AT_RETURN:
		query.is_return = query.only_own_exits = true;
		return code_sites_find(target->object, &query, sites, error);
	case EVENT_AT_OFFSET:
		return find_offset(target->object, point, sites, error);
	case EVENT_AT_LINE:
		return event_sites_of_lines(target, &line, sites, error);
	case EVENT_AT_PATTERN:
		return find_pattern(target, point, sites, error);
	case EVENT_AT_ADDRESS:
		return add_address(target->object, point->offset, sites, error);
	default:
		return code_sites_find(target->object, &query, sites, error);
	}
}

static bool add_mark(struct event_target *target, const struct mark *mark,
		     struct event_sites *sites, struct error *error)
{
	struct code_site *code = code_site_of_symbol(target->object, mark->name, mark->address);
	u64 semaphore;

	code->moment = MOMENT_INSIDE;
	if (!add_site(target, code, sites, error))
		return false;

	struct event_site *site = vec_last(sites);

	site->mark = mark;
	if (!mark->semaphore)
		return true;
	if (!object_file_offset(target->object, mark->semaphore, &semaphore))
		return fail(error, "the semaphore of %s is not in the file", mark->name);
	site->place = arena_printf(target->arena, "%s(%#" PRIx64 ")", site->place, semaphore);
	return true;
}

static bool find_marks(struct event_target *target, const struct event_point *point,
		       struct event_sites *sites, struct error *error)
{
	struct near near = { .wanted = point->mark };
	struct marks marks = {};

	if (target->kind != OBJECT_PROGRAM)
		return fail(error, "static probes are in programs; name one with -x");
	marks_read(target->object, target->arena, &marks);
	vec_for_each(mark, &marks) {
		near_offer(&near, mark->name);
		if (glob_matches(point->provider ?: "*", mark->provider) &&
		    glob_matches(point->mark, mark->name) && !add_mark(target, mark, sites, error))
			return false;
	}
	return sites->count || fail(error, "no static probe of %s matches %s%s", target->name,
				    point->text, near_advice(&near));
}

/* The function that a symbol of the running kernel enters, or NULL. */
static const char *function_of(struct event_target *target, const struct kernel_symbol *symbol)
{
	const char *name = symbol->name;

	if (!kernel_symbol_is_code(symbol) || !event_target_owns(target, symbol) ||
	    symbol_is_fragment(name) || symbol_is_prefix(name))
		return NULL;
	return name[symbol_stem_length(name)] ?
		       arena_strndup(target->arena, name, symbol_stem_length(name)) :
		       name;
}

static bool find_running(struct event_target *target, const struct event_point *point,
			 struct event_sites *sites, struct error *error)
{
	struct near near = { .wanted = point->function };
	struct kallsyms *kallsyms;

	if (point->file || point->kind > EVENT_AT_OFFSET)
		return event_target_has_dwarf(target, error);
	if (!(kallsyms = kallsyms_running(error)))
		return false;
	vec_for_each(symbol, &kallsyms->symbols) {
		const char *function = function_of(target, symbol);

		if (streq(symbol->name, point->function) && event_target_owns(target, symbol))
			function = symbol->name;
		else if (!function || point->offset || !glob_matches(point->function, function))
			continue;
		vec_push_in(target->arena, sites,
			    (struct event_site){
				    .function = function,
				    .symbol = symbol->name,
				    .offset = point->offset,
				    .place = event_target_format_symbol(target, symbol,
									point->offset, error),
				    .moment = point->kind == EVENT_AT_RETURN ? MOMENT_RETURNED :
					      point->offset		     ? MOMENT_INSIDE :
									       MOMENT_ENTRY,
			    });
	}
	if (sites->count)
		return true;
	vec_for_each(symbol, &kallsyms->symbols) {
		if (function_of(target, symbol))
			near_offer(&near, symbol->name);
	}
	return fail(error, "no symbol of %s matches %s%s\nif it is inlined, it needs DWARF, and %s",
		    target->name, point->function, near_advice(&near), target->absence.text);
}

static void warn_of_placement(const struct code_site *code)
{
	if (code->moment == MOMENT_LEAVING)
		report_warning(
			"%s leaves by a tail call, where the event fires before the call is over\n"
			"A script sees its return.",
			code->function);
	if (code->repeats.count)
		report_warning("a loop leads back to the event in %s, which fires at each turn\n"
			       "A script counts each call once.",
			       code->function);
	if (code->changed_registers || code->changed_memory)
		report_warning(
			"the event in %s comes just after an instruction that takes no uprobe, "
			"and shows values as that leaves them",
			code->function);
}

bool event_sites_find(struct event_target *target, const struct event_point *point,
		      struct event_sites *sites, struct error *error)
{
	struct code_sites found = {};

	if (point->kind == EVENT_AT_MARK)
		return find_marks(target, point, sites, error);
	if (!target->object)
		return find_running(target, point, sites, error);

	bool is_found = find_code(target, point, &found, error);

	vec_for_each(code, &found) {
		is_found = is_found && add_site(target, *code, sites, error);
		if (is_found)
			warn_of_placement(*code);
		if (is_found && (*code)->file)
			diag_verbose(1, "site: %s, in %s at %s:%d",
				     event_site_describe(target->arena, vec_last(sites)),
				     (*code)->function, (*code)->file, (*code)->line);
	}
	vec_free(&found);
	return is_found;
}
