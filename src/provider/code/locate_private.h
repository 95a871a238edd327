/* What locate_process.c and locate_thread.c share. */
#pragma once

#include "provider/code/locate.h"

/* Steps from the current task through the members named, up to a NULL, and loads the last. */
bool locate_in_task(struct access *access, const char *const *members, struct operand *value);
#define READ_TASK(access, value, ...)                                                              \
	locate_in_task(access, (const char *const[]){ __VA_ARGS__, NULL }, value)

/* How far @object is from its link address. It is a run-time error if it is not loaded. */
bool locate_bias(struct access *access, struct object *object, struct operand *bias);

/* The same, found by build ID. If the process has not loaded it, jumps to @missing. */
bool locate_search_process(struct access *access, struct object *object, struct ir_block *missing,
			   struct operand *bias);
