/* Runs a handler from a perf event on every CPU, also on those that come online later. */
#pragma once

#include "provider/provider.h"
#include "sys/perf.h"

/*
 * Attaches site @index on all CPUs or on none, since counts from only some would be wrong with no
 * sign. @what names the event in messages, and must last as long as the resolver.
 */
bool cpu_events_attach(struct attachment *attachment, size_t index,
		       const struct perf_event_attr *attr, const char *what, struct error *error);
