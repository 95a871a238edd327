/*
 * Values in the terms of the kernel's fetch arguments, which can read a register, a constant, or
 * memory at a fixed distance from another of them. They compute nothing else.
 */
#pragma once

#include "debuginfo/type/type.h"
#include "debuginfo/variable/location.h"
#include "event/site.h"

/* A C object at a site. Each function that fails says why in .error. */
struct event_value {
	struct event_target *target;
	const struct event_site *site;
	const char *text; /* what to call it in messages */
	struct error *error;

	const struct type *type;
	struct location location;
	s64 bit_offset;	     /* of the object in the location */
	u32 bit_size;	     /* of a bit-field; else 0 */
	unsigned user_reads; /* how many of the last reads are of a kernel probe's user memory */
	bool is_unreachable; /* the failure is this site's, and no mistake in the argument */
};

/* Goes on to a member or an element. With @is_user, a pointer leads into user memory. */
bool event_value_step(struct event_value *value, const struct event_step *step, bool is_user);

struct event_field {
	const char *name; /* NULL for the kernel to number it */
	const char *fetch;
	const char *type;    /* or NULL */
	const char *warning; /* about how it will be shown, or NULL */
};

/* Fills in all of @field but its name. @type is the one that was asked for, or NULL. */
bool event_value_fetch(struct event_value *value, const char *type, bool is_user,
		       struct event_field *field);
