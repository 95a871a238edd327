/* Turns the arguments of a probe into the fields that its event records at one site. */
#pragma once

#include "event/value.h"

struct event_fields {
	struct event_field *items;
	size_t count, capacity;
};

enum event_fetching {
	EVENT_FETCHED,
	EVENT_UNREACHABLE, /* at this site, although another may have it */
	EVENT_MISTAKEN,
};

/* Adds one field, or for $vars and $params any number; @fields grows in the target's arena. */
enum event_fetching event_fields_add(struct event_target *target, const struct event_site *site,
				     const struct event_argument *argument,
				     struct event_fields *fields, struct error *error);

/* Adds the arguments of a static probe, as arg1 and so on. */
void event_fields_add_mark(struct event_target *target, const struct event_site *site,
			   struct event_fields *fields);

/* Adds to @error the line nearest to @site at which @argument can be fetched, if there is one. */
void event_fields_advise(struct event_target *target, const struct event_site *site,
			 const struct event_argument *argument, struct error *error);

struct event_variable {
	const char *name;
	const struct type *type;
	bool is_parameter;
	struct location location;
};

struct event_variables {
	struct event_variable *items;
	size_t count, capacity;
};

/* Adds, in the arena, those that an event can get at; with @globals, those of its unit too. */
void event_variables_list(struct event_target *target, const struct event_site *site, bool globals,
			  struct event_variables *variables);
