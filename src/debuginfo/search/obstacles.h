/*
 * Where the kernel will not put a probe, or should not be asked to. This is worked out from the
 * object alone, so it needs no running kernel.
 */
#pragma once

#include "debuginfo/code/site.h"

/* Sets ->refusal and ->takes_breakpoint. */
void obstacles_check(struct code_site *site);

/* The same, after moving the site to an equivalent instruction if its own is refused or slow. */
void obstacles_avoid(struct code_site *site);

/* Whether @site is at the instruction that ftrace patches, as a kprobe_multi link requires. */
bool obstacles_is_ftrace_entry(const struct code_site *site);
