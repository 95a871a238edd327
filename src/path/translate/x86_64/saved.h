/* The layout of .saved in the struct shared_thread at %gs. helper.S includes this too. */
#pragma once

#include "path/translate/layout.h"

#define THREAD_RCX (THREAD_SAVED + 0)
#define THREAD_RAX (THREAD_SAVED + 8)
#define THREAD_SCRATCH (THREAD_SAVED + 16)
#define THREAD_GS_BASE (THREAD_SAVED + 24)
#define THREAD_FLAGS (THREAD_SAVED + 32)  /* from lahf and seto, in the helper */
#define THREAD_HELPER (THREAD_SAVED + 40) /* %rax, %rdx, %rsi, %rdi, %r10, %r11 */
