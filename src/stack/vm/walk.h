/* Unwinding in user space, with the frames of virtual machines. They are read from the process. */
#pragma once

#include "abi/stacks.h"
#include "stack/unwind/walk.h"

struct vm_thread {
	struct stack_memory *memory; /* where a struct vms has been told of its process */

	/*
	 * If it is still where its stack was taken, the frames that its virtual machines keep in
	 * lists can be read too. That takes its thread pointer: %fs's base, or TPIDR_EL0.
	 */
	bool is_stopped;
	u64 thread_pointer;
};

/*
 * As unwind_finish(), for the process @unwind->trace.pid. It keeps the frames that a handler has
 * listed. Returns false if the stack runs an interpreter whose frames could not be listed.
 */
bool vm_unwind_finish(struct unwind *unwind, const struct unwind_source *source,
		      const struct vm_thread *thread);

/* Names the frames that a handler could not read, if their process is still there. */
void vm_name_late(struct trace *trace, struct stack_memory *memory);
