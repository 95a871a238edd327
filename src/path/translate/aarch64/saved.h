/*
 * The layout of .saved and .room in the struct shared_thread, which is at x18. The program's own
 * x18 is kept there. helper.S includes this too.
 */
#pragma once

#include "path/translate/layout.h"

#define THREAD_PAIR (THREAD_SAVED + 0) /* x16 and x17 */
#define THREAD_X15 (THREAD_SAVED + 16)
#define THREAD_SCRATCH (THREAD_SAVED + 24)
#define THREAD_X18 (THREAD_SAVED + 32)
#define THREAD_FLAGS (THREAD_SAVED + 40)
#define THREAD_HELPER (THREAD_SAVED + 48) /* x0 to x3, and x8 */
#define THREAD_HAS_SVE (THREAD_SAVED + 88)

/* The room holds a signal frame, as the kernel's rt_sigreturn reads it. */
#define FRAME_STACK_FLAGS 152
#define FRAME_MASK 168
#define FRAME_REGISTERS 312
#define FRAME_SP 560
#define FRAME_FPSIMD 592
#define FRAME_SVE 1120
#define FRAME_VECTORS (FRAME_SVE + 16) /* z0 to z31, p0 to p15, and the first-fault register */
#define FRAME_VECTOR_LIMIT 64	       /* the longest that fit, in bytes */

/* In the top byte of a key, which the processor ignores in the target of a branch. */
#define KEY_CALLS 56
#define KEY_JUMPS 57
#define KEY_ADDRESS 0x00ffffffffffffff
