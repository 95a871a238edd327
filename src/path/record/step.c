#include "path/record/step.h"

#include <signal.h>
#include <sys/ptrace.h>

#include "path/record/machine.h"

#define TRAP_BIT (1ULL << (SIGTRAP - 1))

void step_begin(struct task *task)
{
	/* If the trap found SIGTRAP blocked, the kernel would unblock it and reset its handler. */
	task->has_mask = task->instruction.kind != INSTRUCTION_TRAP &&
			 task_get_mask(task, &task->mask) && task->mask & TRAP_BIT;
	if (task->has_mask)
		task_set_mask(task, task->mask & ~TRAP_BIT);
	task->state = TASK_STEPPING;
	task_resume(task, machine_begin_step(task), 0);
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

int step_end(struct task *task, int signal)
{
	bool is_ours = is_step_trap(task, signal);
	u64 pc = machine_pc(task);
	bool has_run = is_ours || pc != task->instruction.address;

	if (has_run && task->exclusive.end)
		record_exclusive_run(task, pc);
	else if (has_run)
		record_instruction(task, pc);
	machine_end_step(task, has_run);
	if (task->has_mask)
		task_set_mask(task, task->mask);
	task->state = TASK_NATIVE;
	return is_ours && !task->steps_itself ? 0 : signal;
}
