#include "event/definition.h"

#include <ctype.h>

#include "base/diag.h"
#include "sys/kprobe.h"

enum {
	NUMBERING_ROOM = 5
};

const char *event_default_name(struct arena *arena, const char *function, const char *suffix)
{
	char *name = arena_printf(arena, "%s%.*s%s", isdigit((u8)function[0]) ? "_" : "",
				  (int)(EVENT_NAME_LIMIT - 1 - strlen(suffix)), function, suffix);

	for (char *at = name; *at; at++)
		*at = isalnum((u8)*at) ? *at : '_';
	return name;
}

static const char *default_group(const struct event_target *target, const struct event_site *site)
{
	struct arena *arena = target->arena;
	const char *file = basename(target->name);
	int length = 0;

	if (site->mark)
		return event_default_name(arena,
					  arena_printf(arena, "sdt_%s", site->mark->provider), "");
	if (target->kind != OBJECT_PROGRAM)
		return "probe";
	while (isalnum((u8)file[length]) || file[length] == '_')
		length++;
	return event_default_name(arena, arena_printf(arena, "probe_%.*s", length, file), "");
}

static const char *default_name(struct arena *arena, const struct event_point *point,
				const struct event_site *site)
{
	const char *suffix = point->kind == EVENT_AT_RETURN ? "__return" : "";

	if (point->kind == EVENT_AT_LINE && point->function)
		suffix = arena_printf(arena, "_L%d", point->line);
	if (point->kind == EVENT_AT_OFFSET && site->symbol)
		return event_default_name(arena, site->symbol, "");
	return event_default_name(arena, site->function, suffix);
}

/* A site that lacks a value gets no made-up one. It goes in a separate event, without the field. */
static bool add_argument(const struct event_argument *argument, struct event_definition *first,
			 size_t count, struct error *error)
{
	struct event_target *target = first->target;
	const struct event_site *lacking = NULL;
	size_t lacks = 0;
	struct error reason, first_reason;

	for (struct event_definition *each = first; each < first + count; each++) {
		enum event_fetching result =
			event_fields_add(target, &each->site, argument, &each->fields, &reason);

		if (result == EVENT_MISTAKEN && !is_glob(each->spec->point.function ?: "")) {
			*error = reason;
			return false;
		}
		if (result != EVENT_FETCHED && !lacks++) {
			lacking = &each->site;
			first_reason = reason;
		}
	}
	if (!lacking)
		return true;
	if (lacks == count) {
		event_fields_advise(target, lacking, argument, &first_reason);
		return fail(error, "at %s: %s", first->spec->point.text, first_reason.text);
	}
	report_warning("%zu of the %zu sites of %s cannot record %s, and get an event without it\n"
		       "at %s: %s",
		       lacks, count, first->spec->point.text, argument->text,
		       event_site_describe(target->arena, lacking), first_reason.text);
	return true;
}

bool event_define(struct event_target *target, const struct event_spec *spec,
		  struct event_definitions *definitions, struct error *error)
{
	struct map warned = { .arena = target->arena };
	struct event_sites sites = {};

	if (!event_sites_find(target, &spec->point, &sites, error))
		return false;
	vec_for_each(site, &sites) {
		struct event_definition definition = {
			target, spec, *site, .group = spec->group ?: default_group(target, site),
			.name = spec->name ?: default_name(target->arena, &spec->point, site)
		};

		if (site->mark)
			event_fields_add_mark(target, site, &definition.fields);
		vec_push_in(target->arena, definitions, definition);
	}
	struct event_definition *added = definitions->items + definitions->count - sites.count;

	vec_for_each(argument, &spec->arguments) {
		if (!add_argument(argument, added, sites.count, error))
			return false;
	}
	for (size_t i = 0; i < sites.count; i++) {
		vec_for_each(field, &added[i].fields) {
			if (field->warning && !map_get(&warned, field->warning)) {
				*map_put(&warned, field->warning) = field;
				report_warning("%s", field->warning);
			}
		}
	}
	return true;
}

/* What the kernel requires to be the same at all the sites of an event. */
static const char *shape_of(const struct event_definition *definition)
{
	AUTO_TEXT struct text shape = {};

	text_printf(&shape, "%p %s:%s %d", (void *)definition->spec, definition->group,
		    definition->name, definition->site.moment == MOMENT_RETURNED);
	vec_for_each(field, &definition->fields)
		text_printf(&shape, " %s:%s", field->name ?: "", field->type ?: "");
	return arena_strdup(definition->target->arena, shape.bytes);
}

static bool find_free_name(struct event_definition *definition, const struct map *existing,
			   bool renames, struct map *taken, struct error *error)
{
	struct arena *arena = definition->target->arena;
	const char *wanted = definition->name;

	for (unsigned number = 1;; number++) {
		const char *full =
			arena_printf(arena, "%s:%s", definition->group, definition->name);

		if (map_get(existing, full) && number == 1 && !renames)
			return fail(
				error,
				"the event %s exists already\n"
				"remove it with -d, give the new one a name with NAME=, or have "
				"it numbered with -f",
				full);
		if (!map_get(existing, full) && !map_get(taken, full)) {
			*map_put(taken, full) = definition;
			return true;
		}
		definition->name = arena_printf(arena, "%.*s_%u", EVENT_NAME_LIMIT - NUMBERING_ROOM,
						wanted, number);
	}
}

bool event_definitions_name(struct event_definitions *definitions, const struct map *existing,
			    bool renames, struct error *error)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct map taken = { .arena = &arena }, by_shape = taken, places = taken;

	vec_for_each(definition, definitions) {
		const char *shape = shape_of(definition);
		const char *key = arena_printf(&arena, "%s %s", shape, definition->site.place);

		/* Two inlined calls can begin at one address, which an event may list only once. */
		while (map_get(&places, key)) {
			shape = arena_printf(&arena, "%s again", shape);
			key = arena_printf(&arena, "%s %s", shape, definition->site.place);
		}
		*map_put(&places, key) = definition;

		const struct event_definition *sibling = map_get(&by_shape, shape);

		if (sibling)
			definition->name = sibling->name;
		else if (find_free_name(definition, existing, renames, &taken, error))
			*map_put(&by_shape, shape) = definition;
		else
			return false;
	}
	return true;
}

const char *event_definition_text(const struct event_definition *definition)
{
	AUTO_TEXT struct text text = {};

	if (definition->site.moment != MOMENT_RETURNED)
		text_add_char(&text, 'p');
	else if (definition->target->kind == OBJECT_PROGRAM)
		text_add_char(&text, 'r');
	else /* by default, it would miss returns once ten calls were pending */
		text_printf(&text, "r%d", KPROBE_INSTANCE_LIMIT);
	text_printf(&text, ":%s/%s %s", definition->group, definition->name,
		    definition->site.place);
	vec_for_each(field, &definition->fields)
		text_printf(&text, " %s%s%s%s%s", field->name ?: "", field->name ? "=" : "",
			    field->fetch, field->type ? ":" : "", field->type ?: "");
	return arena_strdup(definition->target->arena, text.bytes);
}
