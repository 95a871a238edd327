/* Finishes the blocking writes that the tracer's stops have cut short; see sys/short_write.h. */
#pragma once

#include "path/tracer/task.h"

/* If the thread is at the end of one, has it write the rest when it is resumed. */
bool writes_finish_short(struct task *task);

/* At its next stop but that of the call's entry, puts it back in the program's code. */
void writes_return_short(struct task *task);
