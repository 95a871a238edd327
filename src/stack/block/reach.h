/*
 * Whether a script's stacks can ever have a virtual machine's frames. The routines for those take
 * the kernel longer to verify than all the rest, so they are left out where they cannot be needed.
 */
#pragma once

#include "sema/program.h"

bool stacks_can_reach_vms(const struct program *program, struct resolver *resolver);
