/* Takes kernel stacks. The kernel unwinds the current one; this corrects its mistakes. */
#include "stack/routines/routines.h"

enum {
	TRACER_DEPTH = 10,	  /* the most frames between a tracepoint and the helper */
	ENTRY_LENGTH = 8,	  /* the first bytes of a function, where probes of its entry are */
	FTRACE_ENTRY_LENGTH = 16, /* on aarch64, ftrace reports the address after its call */
	PROBE_NESTING = 8,
	SHADOW_FRAMES = 128,
	SHADOW_DISTANCE_MASK = 0x3ff,
};

ROUTINE rt_stack_search(u64 rows, u64 address)
{
	u64 found = search_block_rows(rows, sizeof(struct symbol_row), address);
	const struct symbol_row *row = stack_at(found);

	return address - row->start < row->size ? found : 0;
}

ROUTINE rt_stack_kernel_row(u64 address)
{
	u64 row = rt_stack_search(stack_memory()->kernel_symbols, address);

	return row ? row : rt_stack_search(READ_ONCE(stack_memory()->module_symbols), address);
}

INLINE u64 find_flags(u64 address)
{
	u64 row = rt_stack_kernel_row(address);

	return row ? ((const struct symbol_row *)stack_at(row))->flags : 0;
}

INLINE u64 flags_at(u64 address)
{
	return find_cached(stack_memory()->kernel_flags, ROW_FLAGS, find_flags, address);
}

/*
 * Whether the frame at the top of the shadow stack is the one for the return address that the walk
 * has just read. On aarch64, a frame pointer of 0 means the innermost.
 */
INLINE bool is_own_shadow(const struct stack_work *work)
{
	u64 slot = kernel_word(work->shadow + work->shadow_top * sizeof(u64) + LAYOUT(shadow_slot));

	return MACHINE() == UNWIND_X86_64 ? slot == work->sp - sizeof(u64) :
					    slot == work->fp || !work->fp;
}

/* The last word of a shadow frame says how far below it the frame begins. */
static long shadow_step(u64 round UNUSED, const u64 *place)
{
	struct stack_work *work = stack_at(*place);
	u64 last = work->shadow_top - 1;
	u64 distance = kernel_word(work->shadow + last * sizeof(u64)) & SHADOW_DISTANCE_MASK;

	if (!work->shadow_top || !distance || distance > last) {
		work->shadow = 0;
		return REPEAT_STOP;
	}
	work->shadow_top = last - distance;
	return is_own_shadow(work);
}

/* The return address that the function graph tracer has replaced by @trampoline. */
ROUTINE rt_stack_past_graph(u64 place, u64 trampoline)
{
	struct stack_work *work = stack_at(place);

	repeat(SHADOW_FRAMES, shadow_step, place);
	return work->shadow ? kernel_word(work->shadow + work->shadow_top * sizeof(u64) +
					  LAYOUT(shadow_address)) :
			      trampoline;
}

/* If @address is a trampoline of return probes, gives the real one. See find_return_probes(). */
ROUTINE rt_stack_past_trampoline(u64 place, u64 address)
{
	struct stack_work *work = stack_at(place);

	for (int i = 0; i < PROBE_NESTING && (work->at || work->shadow); i++) {
		u64 flags = flags_at(address);

		if (flags & ROW_TRAMPOLINE && work->at) {
			address = kernel_word(work->at - LAYOUT(kretprobe_link) +
					      LAYOUT(kretprobe_address));
			work->at = kernel_word(work->at);
		} else if (flags & ROW_GRAPH && work->shadow) {
			address = rt_stack_past_graph(place, address);
		} else {
			break;
		}
		address |= ~stack_memory()->address_mask;
	}
	return address;
}

/* The kernel's unwinder does not say when it gives up, so the last frame must tell. */
ROUTINE rt_stack_end_kernel(u64 place, u64 is_full)
{
	struct trace *trace = stack_at(place);

	if (trace->count > stack_memory()->frame_limit) {
		trace->count = stack_memory()->frame_limit;
		trace->ending = ENDING_TOO_DEEP;
	} else if (trace->count && !(flags_at(trace_frame_at(place, trace->count - 1)->address -
					      (trace->count > 1)) &
				     ROW_OUTERMOST)) {
		trace->ending = is_full ? ENDING_TOO_DEEP : ENDING_KERNEL_STOPPED;
	}
	count_cut(trace->ending);
	return place;
}

#ifdef __bpf__

HELPER(173, u64, bpf_get_func_ip, void *context);

ROUTINE rt_stack_probed_function(u64 context)
{
	return bpf_get_func_ip((void *)context);
}

INLINE bool follows_aarch64_call(u64 address)
{
	u32 code = kernel_word(address - sizeof(u32));

	return code >> 26 == 0x25 || (code & 0xfefff000) == 0xd63f0000;
}

/*
 * Frame pointers skip the caller of a function that has not made its frame record. This returns
 * that caller, or 0. @link is the link register, or on x86-64 the stack pointer.
 */
ROUTINE rt_stack_skipped_caller(u64 place, u64 pc, u64 link, u64 kind)
{
	struct stack_work *work = stack_at(place);
	u64 function = rt_stack_kernel_row(pc);
	u64 into = pc - ((const struct symbol_row *)stack_at(function))->start;

	if (!function || stack_memory()->orc.type_mask ||
	    (MACHINE() == UNWIND_X86_64 && into >= ENTRY_LENGTH - 3))
		return 0;
	find_return_probes(work, bpf_get_current_task());
	work->sp = link + sizeof(u64);
	work->fp = 0;

	u64 caller = rt_stack_past_trampoline(place, MACHINE() == UNWIND_X86_64 ?
							     kernel_word(link) :
							     link | ~stack_memory()->address_mask);

	if (into < (kind == CONTEXT_KPROBE ? FTRACE_ENTRY_LENGTH : ENTRY_LENGTH))
		return caller;

	/*
	 * Past the entry, the link register may only repeat the frame record's return address, or
	 * be left over from a call that has returned.
	 */
	u64 row = rt_stack_kernel_row(caller - 1);

	return row && row != function && caller != work->words[1] && follows_aarch64_call(caller) ?
		       caller :
		       0;
}

static long copy_step(u64 round UNUSED, const u64 *place)
{
	struct stack_work *work = stack_at(*place);

	for (int i = 0; i < FRAMES_IN_ROUND && work->at < work->end; i++) {
		const u64 *word = stack_at(WORK_FIELD(*place, words) + work->at++ * sizeof(u64));

		add_frame(WORK_FIELD(*place, kernel), *word, 0);
	}
	return work->at >= work->end;
}

ROUTINE rt_stack_tracer_frames(u64 place)
{
	const struct stack_work *work = stack_at(place);
	u64 count = 0;

	/* BPF programs have no symbol rows. Skip them and the tracer's functions after them. */
	for (u64 i = 0; i < TRACER_DEPTH; i++) {
		if (flags_at(work->words[i] - 1) & ROW_TRACER)
			count = i + 1;
		else if (count)
			break;
	}
	return count;
}

/*
 * Has the kernel unwind into .words, unless this run of the handler already has, and returns the
 * size. It has no branch so that it is inlined into the handler, which saves a frame to unwind.
 */
ROUTINE rt_stack_capture(ref frame, u64 context)
{
	struct stack_work *work = stack_at(work_of(frame));
	u64 is_new = mask_if_below(work->kernel_taken, ((struct frame *)heap_at(frame))->sequence);

	return bpf_get_stack((void *)context, work->words, sizeof(work->words) & is_new, 0);
}

/* At a return, @detail is the probed function. Elsewhere, rt_stack_skipped_caller()'s @link. */
ROUTINE rt_stack_kernel(ref frame, u64 size, u64 kind, u64 detail)
{
	u64 place = work_of(frame), trace = WORK_FIELD(place, kernel);
	struct stack_work *work = stack_at(place);

	if (done_before(frame, &work->kernel_taken))
		return trace;
	begin_trace(trace, SPACE_KERNEL);

	u64 first = 1;

	if ((s64)size <= 0)
		return trace;
	if (kind == CONTEXT_TRACEPOINT) {
		first = rt_stack_tracer_frames(place);
	} else if (kind == CONTEXT_KRETPROBE) {
		add_frame(trace, detail, TRACE_EXACT);
		first = 0;
	} else {
		/* x86-64 reports the address after the breakpoint. */
		u64 pc = work->words[0] - (kind == CONTEXT_KPROBE && MACHINE() == UNWIND_X86_64);
		u64 caller = rt_stack_skipped_caller(place, pc, detail, kind);

		add_frame(trace, pc, TRACE_EXACT);
		if (caller)
			add_frame(trace, caller, 0);
	}
	work->at = first;
	work->end = size / sizeof(u64);
	repeat(SHORT_TRACE_LIMIT, copy_step, place);
	return rt_stack_end_kernel(trace, work->end >= stack_memory()->kernel_frame_limit);
}

#endif
