/*
 * One line of progress on standard error, if that is a terminal and the work turns out to be long.
 */
#pragma once

#include "base/base.h"

struct progress {
	bool enabled, shown;
	u64 next_time;
};

struct progress progress_start(bool wanted);

/* Replaces the line, a few times a second at most. */
PRINTF_LIKE(2, 3) void progress_show(struct progress *progress, const char *format, ...);

/* Takes the line away. */
void progress_clear(struct progress *progress);
