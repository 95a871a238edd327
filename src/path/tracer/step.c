/* The source that runs one instruction at a time, in place, and records what it did. */
#include <sched.h>

#include "path/tracer/machine.h"
#include "path/tracer/source.h"

enum {
	SPIN_NS = 1000 * 1000
};

struct stepper {
	u64 spin_end; /* 0 unless a step is under way */
};

static void *create(UNUSED const struct source_setup *setup, UNUSED struct error *error)
{
	return xcalloc(1, sizeof(struct stepper));
}

/* A step is over sooner than the recorder could sleep and be woken. */
static bool serve(void *state)
{
	struct stepper *stepper = state;

	if (!stepper->spin_end || monotonic_ns() >= stepper->spin_end)
		return false;
	sched_yield();
	return true;
}

static bool resume(void *state, struct task *task)
{
	struct stepper *stepper = state;

	rseq_begin_step(task);
	if (task->instruction.kind == INSTRUCTION_SYSCALL) {
		task_resume(task, PTRACE_SYSCALL, 0);
		return true;
	}
	throttle_count(task, 1);
	/* If the trap found SIGTRAP blocked, the kernel would unblock it and reset its handler. */
	task->has_mask = task->instruction.kind != INSTRUCTION_TRAP &&
			 task_get_mask(task, &task->mask) && task->mask & SIGNAL_BIT(SIGTRAP);
	if (task->has_mask)
		task_set_mask(task, task->mask & ~SIGNAL_BIT(SIGTRAP));
	task->source = &step_source;
	stepper->spin_end = monotonic_ns() + SPIN_NS;
	task_resume(task, machine_begin_step(task), 0);
	return true;
}

static bool is_step_trap(const struct task *task, int signal)
{
	bool traps = task->instruction.kind == INSTRUCTION_TRAP;
	siginfo_t info;

	if (signal != SIGTRAP || ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) < 0)
		return false;
	switch (info.si_code) {
	case TRAP_TRACE:
		return true;
	case TRAP_HWBKPT:
		return task->exclusive.end;
	case TRAP_BRKPT:
		return !traps;
	case SI_USER: /* how the kernel ends a step over a uprobe */
		return traps && machine_pc(task) != task->instruction.address;
	default:
		return false;
	}
}

static void lose_track(struct task *task, const char *why)
{
	task_note(task, PATH_GAP, task_place(task, machine_pc(task)), 0, why);
}

static void run_straight_to(struct task *task, u64 address)
{
	struct instruction instruction = task->instruction;
	u8 code[INSTRUCTION_MAX_LENGTH];

	while ((task->position.address += instruction.length) < address && instruction.length) {
		struct path_place place = space_decode(task->space, task->tid,
						       task->position.address, &instruction, code);

		task_enter_region(task, place.region);
	}
}

static void record_exclusive_run(struct task *task, u64 pc)
{
	const struct exclusive_run *run = &task->exclusive;
	const struct instruction *taken = NULL;
	bool is_inside = pc > task->instruction.address && pc <= run->end;
	size_t ways = is_inside;

	for (size_t i = 0; i < run->branch_count; i++) {
		if (run->branches[i].target == pc) {
			taken = &run->branches[i];
			ways++;
		}
		/* Nothing shows whether a branch that stays inside was taken. */
		if (run->branches[i].target > task->instruction.address &&
		    run->branches[i].target < run->end)
			ways += 2;
	}
	if (ways != 1) {
		lose_track(task, "an atomic sequence ran unseen");
		return;
	}
	run_straight_to(task, taken ? taken->address : pc);
	if (taken) {
		task_enter_region(task, task_place(task, taken->address).region);
		task_branch(task, PATH_CONDITIONAL, task_place(task, pc));
	}
}

static void record_instruction(struct task *task, u64 pc)
{
	const struct instruction *instruction = &task->instruction;
	enum path_kind kind = path_kind_of(instruction->kind);
	bool has_target = instruction_has_target(instruction->kind);
	bool may_go_on = kind == PATH_FALL || kind == PATH_CONDITIONAL;

	if (!instruction->length)
		lose_track(task, "an instruction could not be read");
	else if (may_go_on && pc == instruction->address + instruction->length)
		task->position.address = pc;
	else if (has_target ? pc == instruction->target : kind != PATH_FALL)
		task_branch(task, kind, task_place(task, pc));
	else if (pc != instruction->address) /* a string instruction stops at each repetition */
		lose_track(task, "the kernel moved the thread, or a probe hid an instruction");
}

static bool may_lead_to(const struct instruction *instruction, u64 pc)
{
	if (instruction->kind == INSTRUCTION_CONDITIONAL &&
	    pc == instruction->address + instruction->length)
		return true;
	if (instruction_is_branch(instruction->kind))
		return !instruction_has_target(instruction->kind) || pc == instruction->target;
	return instruction->kind < INSTRUCTION_JUMP &&
	       pc == instruction->address + instruction->length;
}

/*
 * The kernel has run the instruction that a uprobe covers. If it emulated that, the step went on
 * through the next one too.
 */
static void record_probed(struct task *task, const struct instruction *probed, u64 pc)
{
	const u64 ways[] = { probed->address + probed->length, probed->target };
	struct instruction next, found = {};
	u8 code[INSTRUCTION_MAX_LENGTH];
	size_t count = 0;
	siginfo_t info = {};

	ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info);
	if (info.si_code == SI_USER && may_lead_to(probed, pc)) {
		task->instruction = *probed;
		record_instruction(task, pc);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		if (!ways[i] || !may_lead_to(probed, ways[i]) ||
		    (instruction_is_branch(probed->kind) && !instruction_has_target(probed->kind)))
			continue;
		space_decode(task->space, task->tid, ways[i], &next, code);
		space_decode_probed(task->space, task->tid,
				    &(struct instruction){ next.address, .kind = next.kind },
				    &next);
		if (next.length && may_lead_to(&next, pc)) {
			found = next;
			count++;
		}
	}
	if (count != 1) {
		lose_track(task, "a probe hid an instruction");
		return;
	}
	task->instruction = *probed;
	record_instruction(task, found.address);
	task->instruction = found;
	record_instruction(task, pc);
}

/* Returns the signal that the program is to receive, or 0. */
static int end_step(struct task *task, int signal)
{
	bool is_ours = is_step_trap(task, signal);
	u64 pc = machine_pc(task);
	bool has_run = is_ours || pc != task->instruction.address;
	struct instruction probed;

	if (has_run && task->exclusive.end)
		record_exclusive_run(task, pc);
	else if (is_ours &&
		 space_decode_probed(task->space, task->tid, &task->instruction, &probed))
		record_probed(task, &probed, pc);
	else if (has_run)
		record_instruction(task, pc);
	machine_end_step(task, has_run);
	if (task->has_mask)
		task_set_mask(task, task->mask);
	task->source = NULL;
	return is_ours && !task->steps_itself ? 0 : signal;
}

static bool stopped(void *state, struct task *task, struct task_stop *stop)
{
	struct stepper *stepper = state;

	if (task->source != &step_source)
		return true;
	stepper->spin_end = 0;
	/* The step's own trap may be queued behind this stop, and must not be left there. */
	if (stop->event == PTRACE_EVENT_STOP) {
		task->owes_stop |= stop->signal != SIGTRAP;
		task_resume(task, PTRACE_SINGLESTEP, 0);
		return false;
	}
	stop->delivered = end_step(task, stop->delivered);
	return true;
}

static void syscall_enters(UNUSED void *state, struct task *task, UNUSED long number)
{
	u64 next = machine_pc(task), address = next - SYSCALL_LENGTH;

	if (task->position.address == next)
		task_note(task, PATH_MOVE, task_place(task, address), PATH_MOVE_RESTART, NULL);
	else if (task->position.address + task->instruction.length != next)
		task_note(task, PATH_GAP, task_place(task, address), 0, "code changed as it ran");
	task_branch(task, PATH_SYSCALL, (struct path_place){ next, task->position.region });
}

const struct path_source step_source = {
	.create = create,
	.destroy = free,
	.serve = serve,
	.resume = resume,
	.stopped = stopped,
	.syscall_enters = syscall_enters,
};
