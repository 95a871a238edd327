/*
 * The target and its descendants: a bit for each process ID. tapset/target_set.stp keeps it up to
 * date at each fork, and this adds those that a session finds already running.
 */
#pragma once

#include "run/session.h"

/* Call it before the begin probes, and again once forks are being seen. */
void descendants_find(const struct session_options *options);
