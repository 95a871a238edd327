/* Compares two recordings, or the slowest call of a function with a usual one. */
#pragma once

#include "path/view/view.h"

enum diff_status {
	DIFF_SAME,
	DIFF_DIFFERENT,
	DIFF_TROUBLE,
};

/* With one file, it gives DIFF_SAME unless there is trouble. */
int view_diff(const struct view_options *options);
