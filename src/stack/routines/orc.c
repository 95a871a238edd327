/*
 * Unwinds kernel stacks by ORC tables or frame pointers, without the kernel's unwinder. This is for
 * another task's stack, and for tracepoints, where it is faster on a stack that was seen before.
 */
#include "stack/routines/routines.h"

enum {
	ORC_ENTRY_SIZE = 6,
	ORC_ENTRY_BITS = 8 * ORC_ENTRY_SIZE,
	ORC_BASE_FP = 4,
	X86_SAVED_FP = 40,  /* in struct inactive_task_frame, before the return address */
	X86_SAVED_CS = 136, /* in struct pt_regs */
	X86_CONTEXT_FP = 32,
	X86_CONTEXT_SP = 152,
	X86_PRIVILEGE_MASK = 3,
};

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
INLINE bool step_by_orc(struct stack_work *work, u64 entry)
{
	const struct stack_orc *orc = &stack_memory()->orc;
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
	return !(stack_memory()->orc.type_mask ? step_by_orc(work, rt_stack_find_orc(pc - 1)) :
						 step_by_frame_pointer(work));
}

/* bpf_get_task_stack() needs a pointer whose type the verifier knows; a script has a number. */
ROUTINE rt_stack_task(ref frame, u64 task)
{
	u64 place = work_of(frame), trace = WORK_FIELD(place, other);
	struct stack_work *work = stack_at(place);

	begin_trace(trace, SPACE_KERNEL);
	find_return_probes(work, task);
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

	if (HAS_MEMBER(task_on_cpu) && (u8)kernel_word(task + LAYOUT(task_on_cpu))) {
		begin_trace(trace, SPACE_KERNEL);
		((struct trace *)stack_at(trace))->ending = ENDING_RUNNING;
	}
	return rt_stack_end_kernel(trace, rounds == SHORT_TRACE_LIMIT);
}

#ifdef __bpf__

/* The cache's tag is short, but a wrong entry only leads to a walk that is not trusted. */
INLINE u64 orc_entry_at(u64 address)
{
	return find_cached(stack_memory()->orc_hints, (1ULL << ORC_ENTRY_BITS) - 1,
			   rt_stack_find_orc, address);
}

/* Adds an address to .words, and it and its rule to .hash. BPF code has frame pointers. */
static long own_step(u64 round, const u64 *place)
{
	struct stack_work *work = stack_at(*place);
	u64 entry = orc_entry_at(work->pc - 1);

	*(u64 *)stack_at(WORK_FIELD(*place, words) + round * sizeof(u64)) = work->pc;
	work->hash = mix(work->hash + entry, work->pc);
	if (entry ? step_by_orc(work, entry) : step_by_frame_pointer(work))
		return REPEAT_CONTINUE;

	/* Where the kernel was entered, its unwinder goes on unless that was from user mode. */
	work->hash += kernel_word(work->sp + (s16)entry + X86_SAVED_CS) & X86_PRIVILEGE_MASK;
	return REPEAT_STOP;
}

static long digest_step(u64 round, const u64 *place)
{
	struct stack_work *work = stack_at(*place);
	const u64 *word = stack_at(WORK_FIELD(*place, words) + (work->at + round) * sizeof(u64));

	work->hash = mix(work->hash, *word);
	return REPEAT_CONTINUE;
}

/* A hash of the first @count of .words, less the tracer's own frames. */
ROUTINE rt_stack_digest(u64 place, u64 count)
{
	struct stack_work *work = stack_at(place);

	work->at = rt_stack_tracer_frames(place);
	work->hash = count - work->at;
	repeat(count - work->at, digest_step, place);
	return work->hash;
}

/*
 * As rt_stack_capture(), for a tracepoint. The kernel's ORC unwinder is slow, so this walks the
 * stack itself. It trusts a walk only if the kernel's unwinder has confirmed an earlier one with
 * the same addresses and rules. So it need not follow interrupts or trampolines, and it never
 * returns a stack that the kernel would not.
 */
ROUTINE rt_stack_recall(ref frame, u64 context)
{
	struct stack_memory *memory = stack_memory();
	u64 place = work_of(frame), count = 0;
	struct stack_work *work = stack_at(place);

	if (work->kernel_taken == ((struct frame *)heap_at(frame))->sequence)
		return 0;

	/* r10 is the real frame pointer in a function that uses less than 64 bytes of stack. */
	__asm__ volatile("*(u64 *)(%0 + 0) = r10" : : "r"(&work->fp) : "memory");
	work->sp = work->hash = 0;
	if (memory->orc.base_sp && step_by_frame_pointer(work))
		count = repeat(SHORT_TRACE_LIMIT, own_step, place);

	u64 walk = work->hash, *known = &memory->known_walks[(walk >> 32) % STACK_HINT_SLOTS];

	if (count && READ_ONCE(*known) == walk)
		return count * sizeof(u64);

	u64 digest = count ? rt_stack_digest(place, count) : 0;
	u64 size = bpf_get_stack((void *)context, work->words, sizeof(work->words), 0);

	count = size / sizeof(u64);
	if (digest && count < memory->kernel_frame_limit && rt_stack_digest(place, count) == digest)
		WRITE_ONCE(*known, walk);
	return size;
}

/* Adds an address to .words, and counts it in .end. */
static long return_step(u64 round, const u64 *place)
{
	struct stack_work *work = stack_at(*place);
	u64 pc = rt_stack_past_trampoline(*place, work->pc);
	u64 entry = stack_memory()->orc.type_mask ? rt_stack_find_orc(pc - 1) : 0;

	if (!rt_stack_kernel_row(pc - 1))
		return REPEAT_STOP;
	*(u64 *)stack_at(WORK_FIELD(*place, words) + round * sizeof(u64)) = pc;
	work->end++;
	if (entry ? step_by_orc(work, entry) : step_by_frame_pointer(work))
		return REPEAT_CONTINUE;

	/* If the kernel was interrupted there is more, so the stack must not seem to be whole. */
	if (entry && !(kernel_word(work->sp + (s16)entry + X86_SAVED_CS) & X86_PRIVILEGE_MASK) &&
	    !(kernel_word(bpf_get_current_task() + LAYOUT(task_flags)) & KERNEL_THREAD))
		work->end--;
	return REPEAT_STOP;
}

/*
 * As rt_stack_capture(), for a return on x86-64. After a tail call from a function whose return is
 * hooked too, the kernel's unwinder may start in that trampoline, and cannot get past it.
 */
ROUTINE rt_stack_capture_return(ref frame, u64 context)
{
	u64 place = work_of(frame);
	struct stack_work *work = stack_at(place);

	if (work->kernel_taken == ((struct frame *)heap_at(frame))->sequence)
		return 0;

	u64 size = bpf_get_stack((void *)context, work->words, sizeof(work->words), 0);
	u64 row = (s64)size > 0 ? rt_stack_kernel_row(work->words[0]) : 0;

	if (!row ||
	    !(((const struct symbol_row *)stack_at(row))->flags & (ROW_GRAPH | ROW_TRAMPOLINE)))
		return size;
	find_return_probes(work, bpf_get_current_task());
	work->pc = work->words[0];
	work->sp = *(const u64 *)(context + X86_CONTEXT_SP);
	work->fp = *(const u64 *)(context + X86_CONTEXT_FP);
	work->end = 0;
	repeat(SHORT_TRACE_LIMIT, return_step, place);
	return work->end * sizeof(u64);
}

#endif
