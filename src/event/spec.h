/* The syntax of `spile probe`, which is `perf probe`'s. Parsing looks nothing up. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* The kernel's limits. */
enum {
	EVENT_NAME_LIMIT = 63,
	EVENT_ARGUMENT_LIMIT = 128,
	EVENT_FIELD_NAME_LIMIT = 32,
	EVENT_FETCH_LIMIT = 63, /* characters, with the type */
	EVENT_ELEMENT_LIMIT = 64,
};

enum event_point_kind {
	EVENT_AT_ENTRY,	  /* FUNC[@FILE] */
	EVENT_AT_RETURN,  /* FUNC[@FILE]%return */
	EVENT_AT_OFFSET,  /* FUNC[@FILE]+OFFSET */
	EVENT_AT_LINE,	  /* FUNC[@FILE]:LINE, which counts from the declaration; or FILE:LINE */
	EVENT_AT_PATTERN, /* FUNC[@FILE];PATTERN or FILE;PATTERN */
	EVENT_AT_ADDRESS, /* 0xADDRESS */
	EVENT_AT_MARK,	  /* %[sdt_PROVIDER:]NAME */
};

struct event_point {
	enum event_point_kind kind;
	const char *text;	     /* as it was written */
	const char *function, *file; /* either may be NULL */
	int line;
	u64 offset; /* or the address */
	const char *pattern;
	const char *provider, *mark;
};

/* `->member` or `.member`; or with no member, `[index]`. */
struct event_step {
	const char *member;
	s64 index;
};

enum event_argument_kind {
	EVENT_VARIABLE,
	EVENT_RESULT,	  /* $retval */
	EVENT_RAW,	  /* in the kernel's own syntax, such as +8(%di) */
	EVENT_PARAMETERS, /* $params */
	EVENT_VARIABLES,  /* $vars */
};

struct event_argument {
	enum event_argument_kind kind;
	const char *text;	 /* as it was written, without the name and the type */
	const char *name, *type; /* NULL where none was given */
	const char *base;	 /* the variable, or what is inside all the brackets of a raw one */
	VEC(struct event_step) steps;
	bool is_user; /* @user */
};

struct event_spec {
	const char *group, *name; /* NULL where none was given */
	struct event_point point;
	VEC(struct event_argument) arguments;
};

/* Reads `[[GROUP:]EVENT=]POINT [[NAME=]VALUE[:TYPE][@user]]...` */
bool event_spec_parse(struct arena *arena, const char *text, struct event_spec *spec,
		      struct error *error);

/* The lines count from the function's declaration, if there is a function. */
struct event_range {
	const char *function, *file;
	int first, last; /* .last is INT_MAX when it was left open */
};

/* Reads `FUNC[@FILE][:FIRST[+COUNT|-LAST]]` or `FILE[:FIRST[+COUNT|-LAST]]`. */
bool event_range_parse(struct arena *arena, const char *text, struct event_range *range,
		       struct error *error);

/* The size in bytes of a type such as "s32" or "b3@5/16"; 0 for any other. */
unsigned event_type_size(const char *type);

/* Whether the kernel would take @name for an event or a field. */
bool event_is_identifier(const char *name);
