/*
 * The passes that give a trace the frames of virtual machines, for handlers and for user space.
 *
 * 1. As the unwinder meets generated code, its virtual machine adds frames and finds their caller.
 * 2. One that keeps a list of frames reads it, and the list is merged into the trace.
 * 3. All those frames are named.
 *
 * They are inline because Linux 6.1 lets calls nest only so deep.
 */
#pragma once

#include "stack/routines/vm.h"

/* The first pass: what unwinder.h calls follow_generated(). */
INLINE enum trace_ending vm_follow_generated(u64 handle)
{
	struct vm_walk *walk = vm_at(handle);
	u64 ending = UNWIND_NOT_FOLLOWED;

	if (!walk->is_begun)
		rt_vm_begin(handle);
#define X(name)                                                                                    \
	if (ending == UNWIND_NOT_FOLLOWED && walk->instances[VM_##name].layout)                    \
		ending = walk->instances[VM_##name].layout == VM_STARTING ?                        \
				 ENDING_NO_TABLE :                                                 \
				 rt_##name##_step(handle);
	VMS(X)
#undef X
	return ending;
}

/* The second. A stack that is cut may have ended before it reached the virtual machine's code. */
INLINE void vm_add_listed_frames(u64 handle)
{
	struct vm_walk *walk = vm_at(handle);
	struct unwind *unwind = vm_unwind(walk);

	if (!unwind->vm_layout && unwind->trace.ending == ENDING_WHOLE)
		return;
	rt_vm_begin(handle);
#define X(name)                                                                                    \
	if (walk->instances[VM_##name].layout > VM_STARTING) {                                     \
		unwind->listed_by = VM_##name + 1;                                                 \
		walk->listed_count = walk->seeks_loop = 0;                                         \
		rt_##name##_list(handle);                                                          \
		rt_vm_merge(handle, VM_##name, 0);                                                 \
	}
	VMS_WITH_LISTS(X)
#undef X
}

/* Frames are read at .from and written back at .to, since some are dropped. */
static long vm_name_step(u64 round UNUSED, const u64 *handle)
{
	struct vm_walk *walk = vm_at(*handle);
	struct unwind *unwind = vm_unwind(walk);
	const struct trace_frame *frame = vm_frame_at(unwind, walk->from);
	u64 place = VM_UNREADABLE;

	if (frame->flags & TRACE_VM && !frame->object) {
#define X(name)                                                                                    \
	if (VM_KIND_OF(frame->flags) == VM_##name &&                                               \
	    walk->instances[VM_##name].layout > VM_STARTING)                                       \
		place = rt_##name##_name(*handle, frame->address, frame->offset);
		VMS(X)
#undef X
		walk->has_unnamed |= place == VM_UNREADABLE;
	}
	if (place == VM_HIDDEN || place == VM_INVALID) {
		walk->carried |= place == VM_INVALID ? TRACE_GUESSED : 0;
		walk->from++;
		return REPEAT_CONTINUE;
	}

	struct trace_frame *kept = vm_frame_at(unwind, walk->to);

	*kept = place ? vm_named_frame(place, frame->flags & TRACE_GUESSED) : *frame;
	kept->flags |= walk->carried;
	walk->carried = 0;
	unwind->stack_pointers[walk->to++ % TRACE_FRAME_LIMIT] =
		unwind->stack_pointers[walk->from++ % TRACE_FRAME_LIMIT];
	return REPEAT_CONTINUE;
}

/* The third. A frame that cannot be read is left as it is. */
INLINE void vm_name_frames(u64 handle)
{
	struct vm_walk *walk = vm_at(handle);
	struct trace *trace = &vm_unwind(walk)->trace;
	u64 layouts = 0;

	for (int kind = 0; kind < VM_KINDS; kind++)
		layouts |= walk->instances[kind].layout;
	if (!walk->is_begun || !layouts)
		return;
	rt_vm_begin(handle);
	walk->from = walk->to = walk->carried = 0;
	repeat(trace->count, vm_name_step, handle);
	trace->count = walk->to;
}
