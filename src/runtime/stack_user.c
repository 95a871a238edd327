/* Takes the current thread's user stack. */
#include "runtime/stack.h"

#ifdef __bpf__

#include "runtime/unwind.h"

/* Words of struct pt_regs. */
enum {
	X86_IP = 16,
	X86_CS = 17,
	X86_SP = 19,
	X86_WORDS = 21,
	X86_CS_32_BIT = 0x23,
	ARM_PC = 32,
	ARM_PSTATE = 33,
	ARM_WORDS = 34,
	ARM_PSTATE_32_BIT = 0x10,
	KERNEL_THREAD = 0x200000, /* PF_KTHREAD */
	INSTRUCTION_LIMIT = 16,
};

/* For each DWARF register, from the lowest digit, its word in x86-64's; the stack pointer apart. */
#define X86_SAVED_ORDER 0x0123678904ed5bcaULL

INLINE bool read_stack(struct unwind *unwind UNUSED, u64 address, u64 *word)
{
	return !bpf_probe_read_user(word, sizeof(*word), (const void *)address);
}

INLINE enum trace_ending find_region(struct unwind *unwind, u64 address, u64 index)
{
	u64 regions = WORK_FIELD(unwind->owner, user.regions);

	return rt_stack_find_region(unwind->owner, address,
				    regions + index * sizeof(struct unwind_region), true);
}

INLINE const void *table_at(u64 table, u64 offset)
{
	return stack_at(table + offset);
}

/* Reads the thread's user registers into .words and gives its address. With none, .mm is 0. */
ROUTINE rt_stack_user_address(ref frame)
{
	struct stack_work *work = stack_at(work_of(frame));
	u64 task = bpf_get_current_task();
	bool is_x86 = MACHINE() == UNWIND_X86_64;

	work->mm = kernel_word(task + LAYOUT(task_mm));

	/* During an exec, the registers are still those of the program that has gone. */
	if (!work->mm || kernel_word(task + LAYOUT(task_flags)) & KERNEL_THREAD ||
	    !kernel_word(work->mm + LAYOUT(mm_code)))
		return work->mm = 0;
	bpf_probe_read_kernel(work->words, (is_x86 ? X86_WORDS : ARM_WORDS) * sizeof(u64),
			      bpf_task_pt_regs(bpf_get_current_task_btf()));
	return is_x86 ? work->words[X86_IP] : work->words[ARM_PC];
}

INLINE void take_registers(struct stack_work *work)
{
	struct unwind *unwind = &work->user;

	if (MACHINE() == UNWIND_X86_64) {
		for (int i = 0; i < 16; i++)
			unwind->registers[i] = work->words[X86_SAVED_ORDER >> 4 * i & 15];
		unwind->floor = unwind->registers[UNWIND_X86_SP] = work->words[X86_SP];
		unwind->known = 0xffff;
	} else {
		copy_bytes(unwind->registers, work->words, sizeof(unwind->registers));
		unwind->floor = unwind->registers[UNWIND_ARM_SP];
		unwind->known = 0xffffffff;
	}
	unwind->spilled = 0;
}

static long pending_step(u64 round, const u64 *place)
{
	struct stack_work *work = stack_at(*place);
	struct unwind_pending *pending =
		stack_at(WORK_FIELD(*place, user.pending) + round * sizeof(struct unwind_pending));

	pending->stack = kernel_word(work->at + LAYOUT(return_stack));
	pending->address = kernel_word(work->at + LAYOUT(return_address));
	work->user.pending_count++;
	work->at = kernel_word(work->at + LAYOUT(return_next));
	return !work->at;
}

/*
 * Undoes what uprobes, whoever placed them, have done to the thread's registers and stack.
 * Gives the function that a return probe has just seen return to here, or 0.
 */
ROUTINE rt_stack_see_past_probes(u64 place)
{
	struct stack_work *work = stack_at(place);
	struct unwind *unwind = &work->user;
	u64 probes =
		LAYOUT(task_utask) ? kernel_word(bpf_get_current_task() + LAYOUT(task_utask)) : 0;

	unwind->trampoline = unwind->pending_count = 0;
	if (!probes)
		return 0;

	u64 into_slot = unwind->pc - kernel_word(probes + LAYOUT(utask_slot));
	u64 returns = work->at = kernel_word(probes + LAYOUT(utask_returns));

	if (into_slot < INSTRUCTION_LIMIT && kernel_word(probes + LAYOUT(utask_stepping)))
		unwind->pc = kernel_word(probes + LAYOUT(utask_address)) + into_slot;
	if (!returns)
		return 0;
	unwind->trampoline = kernel_word(kernel_word(work->mm + LAYOUT(mm_probe_area)) +
					 LAYOUT(probe_area_address));
	repeat(UNWIND_PENDING_LIMIT, pending_step, place);
	return unwind->pending[0].address == unwind->pc ?
		       kernel_word(returns + LAYOUT(return_function)) :
		       0;
}

static long unwind_round(u64 round UNUSED, const u64 *place)
{
	struct unwind *unwind = &((struct stack_work *)stack_at(*place))->user;

	unwind->trace.ending = unwind_step(unwind, MACHINE());
	return unwind->trace.ending != ENDING_NOT_YET;
}

/* Takes the registers, and gives whether there is anything to unwind. */
INLINE bool begin(ref frame, u64 place)
{
	struct stack_work *work = stack_at(place);
	struct unwind *unwind = &work->user;

	begin_trace(WORK_FIELD(place, user.trace), SPACE_USER);
	work->user_counted = 0;
	unwind->pc = rt_stack_user_address(frame);

	/* A worker that the kernel made for a process has zeros for registers. */
	if (!work->mm ||
	    (!unwind->pc && !work->words[MACHINE() == UNWIND_X86_64 ? X86_SP : UNWIND_ARM_SP]))
		return false;
	if (MACHINE() == UNWIND_X86_64 ? (u16)work->words[X86_CS] == X86_CS_32_BIT :
					 work->words[ARM_PSTATE] & ARM_PSTATE_32_BIT) {
		rt_stack_add_address(place, WORK_FIELD(place, user.trace), unwind->pc);
		unwind->trace.ending = ENDING_NOT_64_BIT;
		return false;
	}
	take_registers(work);
	unwind->owner = place;
	unwind->flags = TRACE_EXACT;
	unwind->limit = stack_memory()->frame_limit;
	unwind->address_mask = stack_memory()->address_mask;
	for (int i = 0; i < UNWIND_REGIONS; i++)
		unwind->regions[i].start = unwind->regions[i].end = 0;
	unwind->code = 0;
	return true;
}

/*
 * At a return, newer kernels name the @function, and older ones still list its call as pending. A
 * probe on a return instruction has its own address there, and needs no such care.
 */
ROUTINE rt_stack_user(ref frame, u64 context, u64 function)
{
	u64 place = work_of(frame), trace = WORK_FIELD(place, user.trace);
	struct stack_work *work = stack_at(place);
	struct unwind *unwind = &work->user;

	if (done_before(frame, &work->user_taken) || !begin(frame, place))
		return trace;

	u64 pending = rt_stack_see_past_probes(place);

	function = function ?: pending;
	if (context == CONTEXT_URETPROBE && function && function != unwind->pc) {
		rt_stack_add_address(place, trace, function);
		unwind->flags = 0;
	} else {
		bpf_probe_read_user(&unwind->code, sizeof(u32), (const void *)unwind->pc);
	}
	repeat(TRACE_FRAME_LIMIT + 1, unwind_round, place);
	return trace;
}

ROUTINE rt_stack_user_from(ref frame, u64 pc, u64 sp, u64 fp)
{
	u64 place = work_of(frame);
	struct stack_work *work = stack_at(place);
	struct unwind *unwind = &work->user;
	enum unwind_machine machine = MACHINE();

	work->user_taken = 0;
	if (begin(frame, place)) {
		rt_stack_see_past_probes(place);
		unwind->pc = pc;
		unwind->floor = unwind->registers[BY_MACHINE(SP)] = sp;
		unwind->registers[BY_MACHINE(FP)] = fp;
		unwind->known = 1ULL << BY_MACHINE(SP) | 1ULL << BY_MACHINE(FP);
		repeat(TRACE_FRAME_LIMIT + 1, unwind_round, place);
	}
	return WORK_FIELD(place, user.trace);
}

#else

/* The interpreter runs for no thread. */
ROUTINE rt_stack_user_address(ref frame UNUSED)
{
	return 0;
}

#endif
