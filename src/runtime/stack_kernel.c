/* Takes kernel stacks. The kernel unwinds the current one; this puts right what it gets wrong. */
#include "runtime/stack.h"

enum {
	SEARCH_ROUNDS = 22,
	TRACER_DEPTH = 10, /* the most frames between a tracepoint and the helper */
	ENTRY_LENGTH = 8,  /* the first bytes of a function, where probes of its entry are */
	PROBE_NESTING = 8,
	ORC_ENTRY_SIZE = 6,
	ORC_BASE_FP = 4,
	X86_SAVED_FP = 40, /* in struct inactive_task_frame, before the return address */
};

ROUTINE rt_stack_search(u64 rows, u64 address)
{
	u64 first = (u32)rows, count = rows >> 32;

	if (!count)
		return 0;
	for (int round = 0; round < SEARCH_ROUNDS; round++) {
		u64 middle = first + count / 2 * sizeof(struct symbol_row);

		first += (middle - first) &
			 ~mask_if_below(address,
					((const struct symbol_row *)stack_at(middle))->from);
		count -= count / 2;
	}

	const struct symbol_row *row = stack_at(first);

	return address >= row->from && address - row->start < row->size ? first : 0;
}

ROUTINE rt_stack_kernel_row(u64 address)
{
	u64 row = rt_stack_search(stack_memory()->kernel_symbols, address);

	return row ? row : rt_stack_search(READ_ONCE(stack_memory()->module_symbols), address);
}

/*
 * The same few addresses are asked about at every event, so answers are kept until modules change.
 */
INLINE u64 flags_at(u64 address)
{
	struct stack_memory *memory = stack_memory();
	u64 hash = mix(READ_ONCE(memory->module_symbols), address) & ~(u64)ROW_FLAGS;
	u64 *kept = &memory->kernel_flags[(hash >> 32) % STACK_HINT_SLOTS];
	u64 flags = READ_ONCE(*kept) ^ hash;

	if (flags > ROW_FLAGS) {
		u64 row = rt_stack_kernel_row(address);

		flags = row ? ((const struct symbol_row *)stack_at(row))->flags : 0;
		WRITE_ONCE(*kept, hash | flags);
	}
	return flags;
}

/* @address, unless it is the trampoline: then the next that the list at .at has in its place. */
ROUTINE rt_stack_past_trampoline(u64 place, u64 address)
{
	struct stack_work *work = stack_at(place);

	for (int i = 0; i < PROBE_NESTING && work->at && flags_at(address) & ROW_TRAMPOLINE; i++) {
		address =
			kernel_word(work->at - LAYOUT(kretprobe_link) + LAYOUT(kretprobe_address)) |
			~stack_memory()->address_mask;
		work->at = kernel_word(work->at);
	}
	return address;
}

INLINE u64 first_return_probe(u64 task)
{
	return LAYOUT(task_kretprobes) ? kernel_word(task + LAYOUT(task_kretprobes)) : 0;
}

/* The kernel's unwinder gives no sign when it gives up, so this looks at where it got to. */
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

INLINE bool step_by_frame_pointer(struct stack_work *work)
{
	if (work->fp < work->sp || work->fp % sizeof(u64))
		return false;
	work->pc = kernel_word(work->fp + 8);
	work->sp = work->fp + 16;
	work->fp = kernel_word(work->fp);
	return true;
}

ROUTINE rt_stack_find_orc(u64 address)
{
	u64 row = rt_stack_kernel_row(address);
	const struct stack_module *module =
		stack_at(((const struct symbol_row *)stack_at(row))->module);
	u64 index = 0, count = module->orc_count;

	if (!row || !count)
		return 0;
	for (int round = 0; round < SEARCH_ROUNDS; round++) {
		u64 middle = module->orc_addresses + (index + count / 2) * sizeof(s32);

		index += count / 2 & ~mask_if_below(address, middle + (s32)kernel_word(middle));
		count -= count / 2;
	}
	return kernel_word(module->orc_entries + index * ORC_ENTRY_SIZE);
}

/* Follows calls only. Any other kind of entry is where the task came into the kernel. */
INLINE bool step_by_orc(struct stack_work *work, u64 address)
{
	const struct stack_orc *orc = &stack_memory()->orc;
	u64 entry = rt_stack_find_orc(address);
	u64 sp_base = ORC_SP_BASE(entry), fp_base = ORC_FP_BASE(entry);

	if ((ORC_TYPE(entry) & orc->type_mask) != orc->type_call ||
	    (sp_base != orc->base_sp && sp_base != ORC_BASE_FP))
		return false;
	work->sp = (sp_base == ORC_BASE_FP ? work->fp : work->sp) + (s16)entry;
	work->pc = kernel_word(work->sp - 8);
	if (fp_base)
		work->fp = kernel_word((fp_base == ORC_BASE_FP ? work->fp : work->sp) +
				       (s16)(entry >> 16));
	return true;
}

static long task_step(u64 round, const u64 *place)
{
	struct stack_work *work = stack_at(*place);

	if (!work->pc)
		return REPEAT_STOP;

	u64 pc = rt_stack_past_trampoline(*place, work->pc | ~stack_memory()->address_mask);

	if (!rt_stack_kernel_row(pc - 1))
		return REPEAT_STOP;
	add_frame(WORK_FIELD(*place, other), pc, (u32)round ? 0 : TRACE_EXACT);
	return !(stack_memory()->orc.type_mask ? step_by_orc(work, pc - 1) :
						 step_by_frame_pointer(work));
}

/*
 * The kernel's helper wants a task that the verifier has followed, and a script has only a number.
 */
ROUTINE rt_stack_task(ref frame, u64 task)
{
	u64 place = work_of(frame), trace = WORK_FIELD(place, other);
	struct stack_work *work = stack_at(place);

	begin_trace(trace, SPACE_KERNEL);
	work->at = first_return_probe(task);
	work->sp = kernel_word(task + LAYOUT(task_saved_stack));
	if (MACHINE() == UNWIND_X86_64) {
		work->fp = kernel_word(work->sp + X86_SAVED_FP);
		work->pc = kernel_word(work->sp + X86_SAVED_FP + 8);
		work->sp += X86_SAVED_FP + 16;
	} else {
		work->fp = kernel_word(task + LAYOUT(task_saved_frame));
		work->pc = kernel_word(task + LAYOUT(task_saved_pc));
	}

	u64 rounds = repeat(SHORT_TRACE_LIMIT, task_step, place);

	if (LAYOUT(task_on_cpu) && (u8)kernel_word(task + LAYOUT(task_on_cpu))) {
		begin_trace(trace, SPACE_KERNEL);
		((struct trace *)stack_at(trace))->ending = ENDING_RUNNING;
	}
	return rt_stack_end_kernel(trace, rounds == SHORT_TRACE_LIMIT);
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
 * Frame pointers skip the caller of a function that has not made its frame record. This gives that
 * caller or 0, from @link: the link register, or on x86-64 the stack pointer.
 */
ROUTINE rt_stack_skipped_caller(u64 place, u64 pc, u64 link)
{
	struct stack_work *work = stack_at(place);
	u64 function = rt_stack_kernel_row(pc);
	u64 into = pc - ((const struct symbol_row *)stack_at(function))->start;

	if (!function || stack_memory()->orc.type_mask ||
	    (MACHINE() == UNWIND_X86_64 && into >= ENTRY_LENGTH - 3))
		return 0;
	work->at = first_return_probe(bpf_get_current_task());

	u64 caller = rt_stack_past_trampoline(place, MACHINE() == UNWIND_X86_64 ?
							     kernel_word(link) :
							     link | ~stack_memory()->address_mask);

	if (into < ENTRY_LENGTH)
		return caller;

	/*
	 * Later on, the register may be a copy of the record's, or left by a call that has
	 * returned.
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

	/* BPF programs have no rows, so the run ends at the first known frame after a tracer's. */
	for (u64 i = 0; i < TRACER_DEPTH; i++) {
		if (flags_at(work->words[i] - 1) & ROW_TRACER)
			count = i + 1;
		else if (count)
			break;
	}
	return count;
}

/*
 * Puts the kernel's own trace in .words, unless this run has it already, and gives its size. With
 * no branch, this is written into the handler, which spares the kernel a frame to unwind.
 */
ROUTINE rt_stack_capture(ref frame, u64 context)
{
	struct stack_work *work = stack_at(work_of(frame));
	u64 is_new = mask_if_below(work->kernel_taken, ((struct frame *)heap_at(frame))->sequence);

	return bpf_get_stack((void *)context, work->words, sizeof(work->words) & is_new, 0);
}

/* @detail is the probed function at a return; and elsewhere, see rt_stack_skipped_caller(). */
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
		u64 caller = rt_stack_skipped_caller(place, pc, detail);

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
