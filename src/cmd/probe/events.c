/* `spile probe`: adding, removing and listing events. */
#include <stdio.h>

#include "base/diag.h"
#include "cmd/probe/probe.h"
#include "event/table.h"
#include "sys/code_copies.h"

enum {
	REFUSALS_SHOWN = 8
};

/* The end of the run of definitions that came from the same probe as @first. */
static struct event_definition *end_of_probe(const struct event_definitions *definitions,
					     struct event_definition *first)
{
	struct event_definition *end = first;

	while (end < definitions->items + definitions->count && end->spec == first->spec)
		end++;
	return end;
}

/* Says which sites of one probe are refused, and why. Returns how many are left. */
static size_t explain_refusals(const struct event_definition *first,
			       const struct event_definition *end, struct error *error)
{
	const char *point = first->spec->point.text;
	size_t count = end - first, refused = 0, shown = 0;
	bool has_breakpoint = false;

	for (const struct event_definition *each = first; each < end; each++)
		refused += each->site.refusal != NULL;
	if (refused == count)
		error_set(error, 0, "the kernel does not allow an event at %s", point);
	else
		error_set(error, 0,
			  "%zu of the %zu sites of %s get no event, so hits there go unseen",
			  refused, count, point);
	for (const struct event_definition *each = first; each < end; each++) {
		const struct event_site *site = &each->site;

		if (site->refusal && shown++ < REFUSALS_SHOWN)
			error_append(error, "\n%s: %s",
				     event_site_describe(first->target->arena, site),
				     site->refusal);
		has_breakpoint |= site->refusal && site->code && site->code->takes_breakpoint;
	}
	if (shown > REFUSALS_SHOWN)
		error_append(error, "\nand %zu more", shown - REFUSALS_SHOWN);
	if (has_breakpoint)
		error_append(error, "\na script can probe there, with a hardware breakpoint");
	return count - refused;
}

bool probe_print_definitions(struct event_definitions *definitions, struct error *error)
{
	if (!event_definitions_name(definitions, &(struct map){}, true, error))
		return false;
	for (struct event_definition *first = definitions->items, *end;
	     first < (end = end_of_probe(definitions, first)); first = end) {
		size_t left = explain_refusals(first, end, error);

		if (left < (size_t)(end - first))
			report_warning("%s", error->text);
		for (const struct event_definition *each = first; each < end; each++) {
			if (!left || !each->site.refusal)
				probe_print("%s", event_definition_text(each));
		}
	}
	return true;
}

static const char *full_name(struct arena *arena, const char *group, const char *name)
{
	return arena_printf(arena, "%s:%s", group, name);
}

static bool name_events(struct event_definitions *definitions, const struct map *removed,
			bool is_forced, struct error *error)
{
	struct arena *arena = definitions->items[0].target->arena;
	struct event_entries entries = {};
	struct map existing = { .arena = arena };

	if (!event_table_read(arena, &entries, error))
		return false;
	vec_for_each(entry, &entries) {
		const char *name = full_name(arena, entry->group, entry->name);

		if (!map_get(removed, name))
			*map_put(&existing, name) = entry;
	}
	return event_definitions_name(definitions, &existing, is_forced, error);
}

/* An event that has been added, and the definition of its first site. */
struct addition {
	const struct event_definition *definition;
	size_t site_count;
};

struct additions {
	struct addition *items;
	size_t count, capacity;
};

static void note_addition(struct additions *additions, const struct event_definition *definition)
{
	vec_for_each(addition, additions) {
		if (addition->definition->name == definition->name &&
		    addition->definition->spec == definition->spec) {
			addition->site_count++;
			return;
		}
	}
	vec_push_in(definition->target->arena, additions, (struct addition){ definition, 1 });
}

static bool add_probe(struct event_definition *first, struct event_definition *end, bool is_dry,
		      struct additions *additions, struct error *error)
{
	for (struct event_definition *each = first; each < end; each++) {
		if (each->site.refusal)
			continue;
		if (event_table_add(each, is_dry, error))
			note_addition(additions, each);
		else if (error->code)
			return false;
		else
			each->site.refusal = arena_strdup(each->target->arena, error->text);
	}
	size_t left = explain_refusals(first, end, error);

	if (left && left < (size_t)(end - first))
		report_warning("%s", error->text);
	return left > 0;
}

static void announce(const struct addition *addition)
{
	const struct event_definition *definition = addition->definition;
	const struct event_target *target = definition->target;
	const struct event_point *point = &definition->spec->point;
	AUTO_TEXT struct text text = {};

	if (point->function && is_glob(point->function) && !definition->spec->name)
		text_printf(&text, "%s%s", definition->site.function,
			    point->text + strcspn(point->text, "@:%;"));
	else
		text_printf(&text, "%s", point->text);
	if (target->kind != OBJECT_KERNEL)
		text_printf(&text, " in %s", target->name);
	for (size_t i = 0; i < definition->fields.count; i++) {
		const struct event_field *field = &definition->fields.items[i];

		text_printf(&text, " %s%s", i ? "" : "with ", field->name ?: field->fetch);
	}
	if (addition->site_count > 1)
		text_printf(&text, ", at %zu sites", addition->site_count);
	probe_print("  %-20s (on %s)",
		    full_name(target->arena, definition->group, definition->name), text.bytes);
}

static void warn_of_older_copies(const struct event_definitions *definitions)
{
	CLEANUP(code_copies_free) struct code_copies copies = {};
	const struct event_target *last = NULL;

	vec_for_each(definition, definitions) {
		if (definition->target != last && definition->target->kind == OBJECT_PROGRAM)
			code_copies_add_file(&copies, object_descriptor(definition->target->object),
					     definition->target->name);
		last = definition->target;
	}
	code_copies_find(&copies);
	if (copies.older.length)
		report_warning(
			"no event will fire in process %s, which loaded %s before it was replaced\n"
			"Its copy is /proc/PID/exe, or for a library, in /proc/PID/map_files.",
			copies.older.bytes, copies.older_name);
}

bool probe_add(struct event_definitions *definitions, const struct map *removed,
	       const struct probe_settings *settings, struct error *error)
{
	struct additions additions = {};
	struct error ignored;

	if (!name_events(definitions, removed, settings->is_forced, error))
		return false;
	for (struct event_definition *first = definitions->items, *end;
	     first < (end = end_of_probe(definitions, first)); first = end) {
		if (add_probe(first, end, settings->is_dry, &additions, error))
			continue;
		for (size_t i = 0; !settings->is_dry && i < additions.count; i++) {
			const struct event_definition *added = additions.items[i].definition;

			event_table_remove(added->target->kind, added->group, added->name,
					   &ignored);
		}
		return false;
	}
	warn_of_older_copies(definitions);
	if (settings->is_quiet || !additions.count)
		return true;
	const struct event_definition *last = vec_last(&additions)->definition;

	printf("%s new event%s:\n", settings->is_dry ? "Would add" : "Added",
	       additions.count > 1 ? "s" : "");
	vec_for_each(addition, &additions)
		announce(addition);
	if (!settings->is_dry)
		printf("\nTo record %s: perf record -a -e %s:%s\n",
		       additions.count > 1 ? "one" : "it", last->group, last->name);
	return true;
}

bool probe_delete(const char *pattern, struct map *removed, const struct probe_settings *settings,
		  struct error *error)
{
	struct event_entries entries = {};
	struct near near = { .wanted = pattern };
	bool has_matched = false, has_failed = false;

	if (!event_table_read(removed->arena, &entries, error))
		return false;
	vec_for_each(entry, &entries) {
		const char *name = full_name(removed->arena, entry->group, entry->name);
		struct error reason;

		near_offer(&near, name);
		if (!event_entry_matches(entry, pattern))
			continue;
		has_matched = true;
		if (map_get(removed, name))
			continue;
		*map_put(removed, name) = entry;
		if (settings->is_dry ||
		    event_table_remove(entry->kind, entry->group, entry->name, &reason)) {
			if (!settings->is_quiet)
				printf("%s event: %s\n",
				       settings->is_dry ? "Would remove" : "Removed", name);
			continue;
		}
		if (has_failed)
			report_error("%s", error->text);
		*error = reason;
		has_failed = true;
	}
	if (!has_matched && !is_glob(pattern))
		return fail(error, "there is no event %s%s", pattern, near_advice(&near));
	return !has_failed;
}

bool probe_list(struct objects *objects, const char *pattern, struct error *error)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct event_entries entries = {};

	if (!objects_are_live(objects))
		return fail(error, "the kernel that was named is not the one that is running");
	if (!event_table_read(&arena, &entries, error))
		return false;
	vec_for_each(entry, &entries) {
		AUTO_TEXT struct text text = {};

		if (!event_entry_matches(entry, pattern))
			continue;
		event_describe_origin(&arena, objects, entry, &text);
		vec_for_each(field, &entry->fields)
			text_printf(&text, " %s%s", field == entry->fields.items ? "with " : "",
				    *field);
		probe_print("  %-20s (on %s)", full_name(&arena, entry->group, entry->name),
			    text_string(&text));
	}
	return true;
}
