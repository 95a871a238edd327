/* Filters of names: globs joined by !, & and |, with brackets. */
#pragma once

#include "base/error.h"

bool event_filter_check(const char *filter, struct error *error);

/* @filter has passed the check. */
bool event_filter_passes(const char *filter, const char *name);
