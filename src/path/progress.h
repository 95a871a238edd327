/* One line of progress on standard error, if that is a terminal and the work takes long. */
#pragma once

#include "base/base.h"

struct progress_line {
	bool enabled, shown;
	u64 next_time;
};

struct progress_line progress_start(bool wanted);

/* Replaces the line, a few times a second at most. */
PRINTF_LIKE(2, 3) void progress_show(struct progress_line *progress, const char *format, ...);

/* Takes the line away. */
void progress_clear(struct progress_line *progress);
