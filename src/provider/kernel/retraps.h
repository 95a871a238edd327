/*
 * On aarch64 a hardware breakpoint or watchpoint traps before its instruction runs. The kernel then
 * switches it off and steps, with interrupts as they were. If one is pending, the step ends in the
 * interrupt's handler, the breakpoint is switched on again, and the same instruction traps a second
 * time. This module drops those second traps.
 */
#pragma once

#include "provider/provider.h"

/*
 * The program to attach to one breakpoint in place of @program, which it runs once for each
 * instruction; or -1. The session owns it. On x86-64 it is @program itself.
 */
int retraps_filter(struct attachment *attachment, int program, struct error *error);
