/*
 * Unwind rules for Go's functions, from the frame sizes in its function table. They are used even
 * where there is a .debug_frame, which says nothing of frame pointers or of switches of stack.
 */
#pragma once

#include "debuginfo/elf/cfi.h"
#include "debuginfo/elf/go_table.h"

/* Whether it is the stub that a signal handler returns to, which is known by its code instead. */
bool unwind_go_is_signal_return(const struct go_function *function);

void unwind_go_run(struct object *object, const struct go_function *function, cfi_visitor *visit,
		   void *data);
