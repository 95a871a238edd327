/* The source files of a target, where they can be found. */
#pragma once

#include "debuginfo/code/site.h"
#include "event/target.h"

/* The lines of the file that @site is in, from line 1; or NULL. They last as long as the target. */
const struct names *event_source_lines(struct event_target *target, const struct code_site *site);

/* Whether a glob matches the whole of @line, with blanks counting in neither. */
bool event_source_matches(const char *pattern, const char *line);
