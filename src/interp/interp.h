/*
 * The interpreter: runs a handler in spile's own process, on the heap and with the routines that
 * the kernel's programs use. The caller sets current_runtime.
 */
#pragma once

#include "ir/ir.h"

/* The bytes that a frame's stack needs, when recursive calls nest at most @nesting deep. */
u64 interp_stack_size(const struct ir_handler *handler, u64 nesting);

/* Runs @handler to its end in @frame, which nothing else is using. */
void interp_run(const struct ir_handler *handler, ref frame);
