/* The report of -t: how often each site's handler ran, and for how long. */
#pragma once

#include "sema/program.h"

/* It reads the heap, so current_runtime must be set. */
void timing_report(const struct program *program, struct text *text);
