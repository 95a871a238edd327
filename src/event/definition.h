/* Definitions: the lines that a probe writes to kprobe_events or uprobe_events. */
#pragma once

#include "event/field.h"

/* One site of an event. Sites whose fields are alike share an event, so one call is one record. */
struct event_definition {
	struct event_target *target;
	const struct event_spec *spec;
	struct event_site site;
	struct event_fields fields;
	const char *group, *name;
};

struct event_definitions {
	struct event_definition *items;
	size_t count, capacity;
};

/* Adds the definitions of @spec, in the target's arena, and warns of the values that they lack. */
bool event_define(struct event_target *target, const struct event_spec *spec,
		  struct event_definitions *definitions, struct error *error);

/*
 * Chooses the final names. Different events that ask for one name are numbered. An event whose
 * "GROUP:EVENT" is a key of @existing is numbered if @renames, and is otherwise an error.
 */
bool event_definitions_name(struct event_definitions *definitions, const struct map *existing,
			    bool renames, struct error *error);

/* The line, with no newline. */
const char *event_definition_text(const struct event_definition *definition);

/* The name that an event gets by default: @function and @suffix, made fit for the kernel. */
const char *event_default_name(struct arena *arena, const char *function, const char *suffix);
