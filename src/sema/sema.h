/* Semantic analysis: from a script's tree to handlers in IR. Errors go through base/diag.h. */
#pragma once

#include "sema/program.h"
#include "syntax/parse.h"

struct sema_options {
	struct parse_environment *environment; /* with its library open */
	struct resolver *resolver;
	const struct executor *const *executors; /* in order of preference, ending with NULL */
	struct limits limits;
	struct names assignments; /* -G NAME=VALUE */
	bool times_handlers;	  /* -t */
	bool json;		  /* unread globals are reported as JSON */
	bool all_concurrent;	  /* begin, end and timer handlers are not interpreted either */
	bool hides_globals;	  /* those that nothing reads are not printed at the end */
	bool skip_bad_variables;  /* a context variable that cannot be had is 0 */

	/* A number of tapset/session_facts.def. @argument is the second of @session(), or "". */
	s64 (*session_fact)(struct resolver *resolver, enum session_fact fact,
			    const char *argument);
};

/* NULL after an error. */
struct program *sema_compile(const struct sema_options *options, const struct script *script);

/* One line of -l or -L. */
struct listed_point {
	const char *name;
	struct names variables; /* each "name:type" */
};

struct listing {
	VEC(struct listed_point) points;
};

/* Lists what the probes of @script resolve to, sorted and with no repeats. */
struct listing sema_list(const struct sema_options *options, const struct script *script,
			 bool with_variables);

/* The public functions, or the aliases, of the whole library: a line for each, sorted. */
struct names sema_list_functions(const struct sema_options *options, const struct script *script);
struct names sema_list_aliases(const struct sema_options *options, const struct script *script);
