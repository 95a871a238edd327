/*
 * The interpreter: runs a handler in spile's own process, on the heap and with the routines that
 * the kernel's programs use. The caller sets current_runtime.
 */
#pragma once

#include "ir/ir.h"

/* The bytes that a frame's stack needs, when recursive calls nest at most @nesting deep. */
u64 interp_stack_size(const struct ir_handler *handler, u64 nesting);

/* An event that has happened elsewhere, for a handler that was compiled to run there. */
struct interp_event {
	void *data;
	u64 cookie;
	u64 (*context)(void *data, u64 offset);

	/* Does a routine in the runtime's place and returns true, or leaves it to the runtime. */
	bool (*routine)(void *data, enum routine_id id, const u64 *arguments, u64 *result);
};

/* Runs @handler to its end in @frame, which nothing else is using. @event may be NULL. */
void interp_run(const struct ir_handler *handler, ref frame, const struct interp_event *event);
