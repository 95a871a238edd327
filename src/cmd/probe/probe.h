/* The parts of `spile probe`. Each prints its results, and leaves a failure to its caller. */
#pragma once

#include "event/definition.h"

struct probe_settings {
	bool is_dry, is_forced, is_quiet;
	bool shows_globals, keeps_mangled;
	const char *filter; /* or NULL */
	size_t site_limit;
};

/* Returns the exit status. */
int command_probe(int argc, char **argv);

/* Prints a line. Names come from files that others control, so control characters are escaped. */
PRINTF_LIKE(1, 2) void probe_print(const char *format, ...);

/* In events.c: -a, -D, -d and -l. */
bool probe_add(struct event_definitions *definitions, const struct map *removed,
	       const struct probe_settings *settings, struct error *error);
bool probe_print_definitions(struct event_definitions *definitions, struct error *error);

/* Adds to @removed the "GROUP:EVENT" of each event that it removes, even in a dry run. */
bool probe_delete(const char *pattern, struct map *removed, const struct probe_settings *settings,
		  struct error *error);
bool probe_list(struct objects *objects, const char *pattern, struct error *error);

/* In show.c: -L, -V and -F. */
bool probe_show_lines(struct event_target *target, const char *lines, struct error *error);
bool probe_show_variables(struct event_target *target, const char *point,
			  const struct probe_settings *settings, struct error *error);
bool probe_show_functions(struct event_target *target, const char *filter,
			  const struct probe_settings *settings, struct error *error);
