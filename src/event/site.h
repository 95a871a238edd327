/* The places that a probe point stands for. They are the code sites that scripts use. */
#pragma once

#include "debuginfo/search/code_site.h"
#include "debuginfo/variable/marks.h"
#include "event/spec.h"
#include "event/target.h"

struct event_site {
	const char *function;
	const char *symbol; /* the one that holds it, or NULL */
	u64 offset;	    /* from the symbol */
	const char *place;  /* as a definition has it */
	enum moment moment;
	const char *refusal; /* why the kernel would not put a probe there, or NULL */

	const struct code_site *code; /* NULL in a target that has no object */
	const struct mark *mark;      /* of a static probe */
};

struct event_sites {
	struct event_site *items;
	size_t count, capacity;
};

/* Adds the sites of @point, in the target's arena. Finding none is a failure. */
bool event_sites_find(struct event_target *target, const struct event_point *point,
		      struct event_sites *sites, struct error *error);

/* Adds the code sites of some lines; @sites grows on the C heap. */
bool event_sites_of_lines(struct event_target *target, const struct event_range *range,
			  struct code_sites *sites, struct error *error);

/* "vfs_read+16", or the place where there is no symbol. */
const char *event_site_describe(struct arena *arena, const struct event_site *site);
