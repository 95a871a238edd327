/* How a tapset reaches the kernel's per-CPU variables. */
#pragma once

#include "provider/provider.h"

/*
 * The kernel address of an array that has, for each possible CPU, what to add to a per-CPU pointer.
 * It lasts as long as @resolver. 0 if the kernel cannot be asked, as when a script is only checked.
 */
u64 per_cpu_offsets(struct resolver *resolver);
