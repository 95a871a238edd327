/*
 * The code that a gate's stub calls. It posts its thread's ID in a page that it shares with the
 * recorder, and waits to be stopped there. It returns only if the recorder has died, or does not
 * know the thread. Assembly includes this too.
 */
#pragma once

#define PAGE_BELL 64
#define PAGE_IDS 128
#define GATE_IDS 256
#define GATE_WAIT_NS 10000000

#ifdef __ASSEMBLER__

#include <asm/unistd.h>

#define FUTEX_WAIT 0
#define FUTEX_WAKE 1
#define OWNER_DIED_BIT 30

/* clang-format off */
#define PLACE(name) .globl name; .hidden name; name:
/* clang-format on */

#else

#include "base/base.h"

struct gate_page {
	u32 recorder; /* its lifeline */
	_Alignas(PAGE_BELL) u32 bell;
	_Alignas(PAGE_BELL) s32 ids[GATE_IDS]; /* by their low bits. The recorder may negate one */
};

_Static_assert(offsetof(struct gate_page, ids) == PAGE_IDS, "the offsets above must match");

/*
 * It begins with the page's address. From gate_waiting up to gate_leaving, all that it has changed
 * is on the stack.
 */
extern const u8 gate_start[], gate_enter[], gate_waiting[], gate_leaving[], gate_end[];

#endif
