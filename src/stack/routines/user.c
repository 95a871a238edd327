/* Takes the current thread's user stack. */
#include "stack/routines/routines.h"

#ifdef __bpf__

#include "stack/routines/vm_passes.h"
#include "stack/unwind/unwinder.h"

/* Words of struct pt_regs. */
enum {
	X86_IP = 16,
	X86_CS = 17,
	X86_SP = 19,
	X86_CS_32_BIT = 0x23,
	ARM_PC = 32,
	ARM_PSTATE = 33,
	ARM_PSTATE_32_BIT = 0x10,
	INSTRUCTION_LIMIT = 16,
};

/* Hex digit N is the word of x86-64's pt_regs that has DWARF register N; %rsp is set separately. */
#define X86_SAVED_ORDER 0x0123678904ed5bcaULL

/* One read serves several frames. It stays within the page that it needs, so as not to fault. */
ROUTINE rt_stack_move_window(u64 place, u64 address)
{
	struct stack_work *work = stack_at(place);
	u64 size = STACK_PAGE_SIZE - address % STACK_PAGE_SIZE;

	if (size < sizeof(u64))
		size = sizeof(u64);
	OPAQUE(size);
	if (size > sizeof(work->window))
		size = sizeof(work->window);
	work->window_start = address;
	work->window_words = bpf_probe_read_user(work->window, size, (const void *)address) ?
				     0 :
				     size - sizeof(u64) + 1;
	return work->window_words;
}

INLINE bool read_stack(struct unwind *unwind, u64 address, u64 *word)
{
	const struct stack_work *work = stack_at(unwind->owner);

	if (address - work->window_start >= work->window_words &&
	    !rt_stack_move_window(unwind->owner, address))
		return false;
	*word = load_word(work->window + (address - work->window_start) % sizeof(work->window));
	return true;
}

INLINE enum trace_ending find_region(struct unwind *unwind, u64 address, u64 index)
{
	u64 regions = WORK_FIELD(unwind->owner, user.regions);

	return rt_stack_find_region(unwind->owner, address,
				    regions + index * sizeof(struct unwind_region), true);
}

INLINE enum trace_ending follow_generated(struct unwind *unwind)
{
	return vm_follow_generated(WORK_FIELD(unwind->owner, vm));
}

INLINE const void *table_at(u64 table, u64 offset)
{
	return stack_at(table + offset);
}

INLINE u32 *hint_for(u64 address)
{
	return &stack_memory()->rule_hints[address % STACK_HINT_SLOTS];
}

#define SAVED(registers, word) MEMBER(u64, registers, (word) * sizeof(u64))

/* The thread's struct mm_struct, or NULL if it has no user registers. */
INLINE const void *user_memory_of(const void *task)
{
	const void *mm = MEMBER(void *, task, LAYOUT(task_mm));

	/* During an exec, the registers are still those of the program that has gone. */
	if (!mm || MEMBER(u32, task, LAYOUT(task_flags)) & KERNEL_THREAD ||
	    !MEMBER(u64, mm, LAYOUT(mm_code)))
		return NULL;
	return mm;
}

INLINE u64 saved_pc(const void *registers)
{
	return SAVED(registers, MACHINE() == UNWIND_X86_64 ? X86_IP : ARM_PC);
}

ROUTINE rt_stack_user_address(void)
{
	void *task = bpf_get_current_task_btf();

	return user_memory_of(task) ? saved_pc(bpf_task_pt_regs(task)) : 0;
}

/* Returns whether they belong to a 64-bit program. */
INLINE bool take_registers(struct unwind *unwind, const void *registers)
{
	unwind->pc = saved_pc(registers);
	unwind->spilled = 0;
	if (MACHINE() == UNWIND_X86_64) {
#pragma unroll
		for (int i = 0; i < 16; i++)
			unwind->registers[i] = SAVED(registers, X86_SAVED_ORDER >> 4 * i & 15);
		unwind->floor = unwind->registers[UNWIND_X86_SP] = SAVED(registers, X86_SP);
		unwind->known = 0xffff;
		return MEMBER(u16, registers, X86_CS * sizeof(u64)) != X86_CS_32_BIT;
	}
#pragma unroll
	for (int i = 0; i < UNWIND_REGISTERS; i++)
		unwind->registers[i] = SAVED(registers, i);
	unwind->floor = unwind->registers[UNWIND_ARM_SP];
	unwind->known = 0xffffffff;
	return !(SAVED(registers, ARM_PSTATE) & ARM_PSTATE_32_BIT);
}

/*
 * The regions of the last stack are kept if it was of this thread, in this program, and no mapping
 * has changed since. Linux counts such changes from 6.4 on.
 */
INLINE void check_regions(struct stack_work *work, const void *task, const void *mm)
{
	u64 mappings = 0;

	if (HAS_MEMBER(mm_changes)) {
		mappings = mix(work->user.trace.pid, MEMBER(u64, task, LAYOUT(task_birth)));
		mappings = mix(mappings, MEMBER(u64, task, LAYOUT(task_execs)) << 32 |
						 MEMBER(u32, mm, LAYOUT(mm_changes)));
		if (mappings == work->mappings)
			return;
	}
	work->mappings = mappings;
	for (int i = 0; i < UNWIND_REGIONS; i++)
		work->user.regions[i].start = work->user.regions[i].end = 0;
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

/* Undoes what uprobes, whoever placed them, have done to the thread's registers and stack. */
ROUTINE rt_stack_see_past_probes(u64 place)
{
	struct stack_work *work = stack_at(place);
	struct unwind *unwind = &work->user;
	u64 probes = work->probes;
	u64 into_slot = unwind->pc - kernel_word(probes + LAYOUT(utask_slot));
	u64 returns = work->at = kernel_word(probes + LAYOUT(utask_returns));

	if (into_slot < INSTRUCTION_LIMIT && kernel_word(probes + LAYOUT(utask_stepping)))
		unwind->pc = kernel_word(probes + LAYOUT(utask_address)) + into_slot;
	if (!returns)
		return 0;
	unwind->trampoline = kernel_word(kernel_word(work->mm + LAYOUT(mm_probe_area)) +
					 LAYOUT(probe_area_address));
	repeat(UNWIND_PENDING_LIMIT, pending_step, place);
	return 0;
}

static long unwind_round(u64 round UNUSED, const u64 *place)
{
	struct unwind *unwind = &((struct stack_work *)stack_at(*place))->user;

	unwind->trace.ending = unwind_step(unwind, MACHINE());
	return unwind->trace.ending != ENDING_NOT_YET;
}

/* A step through generated code need not add a frame. */
INLINE void unwind_all(u64 place)
{
	struct trace *trace = stack_at(WORK_FIELD(place, user.trace));

	repeat(2 * TRACE_FRAME_LIMIT, unwind_round, place);
	if (trace->ending == ENDING_NOT_YET)
		trace->ending = ENDING_TOO_DEEP;
}

/* Takes the registers, and returns whether there is anything to unwind. */
INLINE bool begin(u64 place)
{
	struct stack_work *work = stack_at(place);
	struct unwind *unwind = &work->user;
	void *task = bpf_get_current_task_btf();
	const void *mm = user_memory_of(task);

	begin_trace(WORK_FIELD(place, user.trace), SPACE_USER);
	work->user_counted = 0;
	work->mm = (u64)mm;
	if (!mm)
		return false;

	bool is_64_bit = take_registers(unwind, bpf_task_pt_regs(task));

	/* A worker that the kernel made for a process has zeros for registers. */
	if (!unwind->pc && !unwind->floor)
		return false;
	if (!is_64_bit) {
		rt_stack_add_address(place, WORK_FIELD(place, user.trace), unwind->pc);
		unwind->trace.ending = ENDING_NOT_64_BIT;
		return false;
	}
	check_regions(work, task, mm);
	work->probes = HAS_MEMBER(task_utask) ? MEMBER(u64, task, LAYOUT(task_utask)) : 0;
	work->window_words = 0;
	unwind->owner = place;
	unwind->flags = TRACE_EXACT;
	unwind->limit = stack_memory()->frame_limit;
	unwind->vm_limit = stack_memory()->vm_frame_limit;
	unwind->vm_layout = unwind->listed_by = work->vm.is_begun = work->vm.has_unnamed = 0;
	unwind->stack_pointers[0] = unwind->floor;
	work->vm.unwind = WORK_FIELD(place, user);
	unwind->address_mask = stack_memory()->address_mask;
	unwind->code = unwind->trampoline = unwind->pending_count = 0;
	return true;
}

/*
 * A nonzero @function has just returned, and becomes the first frame. After tail calls, several
 * functions return in one run of a handler, so such a stack is never reused.
 */
ROUTINE rt_stack_user(ref frame, u64 function)
{
	u64 place = work_of(frame), trace = WORK_FIELD(place, user.trace);
	struct stack_work *work = stack_at(place);
	struct unwind *unwind = &work->user;

	if ((!function && done_before(frame, &work->user_taken)) || !begin(place))
		return trace;
	if (work->probes)
		rt_stack_see_past_probes(place);
	if (function) {
		rt_stack_add_address(place, trace, function);
		unwind->flags = 0;
	} else {
		unwind->code = UNWIND_CODE_UNREAD;
	}
	unwind_all(place);
	vm_add_listed_frames(WORK_FIELD(place, vm));
	vm_name_frames(WORK_FIELD(place, vm));
	return trace;
}

ROUTINE rt_stack_user_from(ref frame, u64 pc, u64 sp, u64 fp)
{
	u64 place = work_of(frame);
	struct stack_work *work = stack_at(place);
	struct unwind *unwind = &work->user;
	enum unwind_machine machine = MACHINE();

	work->user_taken = 0;
	if (begin(place)) {
		if (work->probes)
			rt_stack_see_past_probes(place);
		unwind->pc = pc;
		unwind->floor = unwind->registers[BY_MACHINE(SP)] = sp;
		unwind->registers[BY_MACHINE(FP)] = fp;
		unwind->known = 1ULL << BY_MACHINE(SP) | 1ULL << BY_MACHINE(FP);
		unwind_all(place);
		vm_name_frames(WORK_FIELD(place, vm));
	}
	return WORK_FIELD(place, user.trace);
}

/* Only spile itself can read another process's memory. */
ROUTINE rt_stack_waiting(ref frame, u64 registers UNUSED, u64 pid UNUSED, u64 tid UNUSED,
			 u64 thread_pointer UNUSED)
{
	return rt_stack_none(frame, SPACE_USER, ENDING_NO_CONTEXT);
}

#else

ROUTINE rt_stack_waiting(ref frame, u64 registers, u64 pid, u64 tid, u64 thread_pointer)
{
	u64 trace = rt_stack_none(frame, SPACE_USER, ENDING_WHOLE);
	struct sleeping_thread thread = { (int)pid, (int)tid, thread_pointer, {} };

	if (!bpf_probe_read_kernel(thread.registers, SAVED_REGISTERS_SIZE, (const void *)registers))
		((struct trace *)stack_at(trace))->id =
			current_runtime->stacks.unwind(current_runtime->stacks.data, &thread);
	return trace;
}

/* An interpreted handler has no traced thread. */
ROUTINE rt_stack_user_address(void)
{
	return 0;
}

#endif
