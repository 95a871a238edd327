/* What locate_process.c and locate_thread.c share. */
#pragma once

#include "provider/code/locate.h"

/* Steps from the current task through the members named, up to a NULL, and loads the last. */
bool locate_in_task(struct access *access, const char *const *members, struct operand *value);
#define READ_TASK(access, value, ...)                                                              \
	locate_in_task(access, (const char *const[]){ __VA_ARGS__, NULL }, value)

/* How far @object is from where it was linked to be. To lack it is a run-time error. */
bool locate_bias(struct access *access, struct object *object, struct operand *bias);

/* The same for any object that has a build ID, but a process that lacks it goes to @missing. */
bool locate_search_process(struct access *access, struct object *object, struct ir_block *missing,
			   struct operand *bias);
