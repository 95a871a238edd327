/* For inject.c: the code by which a thread restores itself if its tracer dies during an injection.
 */
#pragma once

#include "sys/inject.h"

enum {
	RECOVERY_NAME = 32 /* where the code leaves 16 bytes free */
};

/* Writes it and points the thread at it. On success, it sets .saved and .syscall_instruction. */
void recovery_begin(struct injection *injection);
void recovery_end(struct injection *injection);
