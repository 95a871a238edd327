/* The aarch64 side of machine.h. */
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <asm/ptrace.h>

#include "path/tracer/machine.h"

enum {
	EXCLUSIVE_RUN_LIMIT = 32,
	BREAK_IN_USER_MODE = 0xf << 5 | 2 << 1 | 1, /* four bytes, at EL0, enabled */
};

static bool find_exclusive_run(const struct task *task, struct exclusive_run *run)
{
	const u64 start = task->instruction.address;
	struct instruction instruction;
	u32 word;

	if (!(task->instruction.flags & INSTRUCTION_EXCLUSIVE_LOAD))
		return false;
	for (u64 at = start + 4; at < start + 4 * EXCLUSIVE_RUN_LIMIT; at += 4) {
		if (!space_read(task->space, at, &word, sizeof(word)))
			return false;
		decode_instruction(EM_AARCH64, &word, sizeof(word), at, &instruction);
		if (instruction.flags & INSTRUCTION_EXCLUSIVE_STORE) {
			run->end = at + 4;
			return true;
		}
		if (instruction.kind < INSTRUCTION_JUMP)
			continue;
		if (instruction.kind != INSTRUCTION_CONDITIONAL ||
		    run->branch_count == ARRAY_SIZE(run->branches))
			return false;
		run->branches[run->branch_count++] = instruction;
	}
	return false;
}

static bool set_breakpoints(const struct task *task, const struct exclusive_run *run, u32 control)
{
	struct user_hwdebug_state state = { .dbg_regs[0] = { run->end, control } };
	struct iovec registers = { .iov_base = &state };
	size_t count = 1;

	/* A breakpoint inside the run would make its store fail. */
	for (size_t i = 0; i < run->branch_count; i++) {
		u64 target = run->branches[i].target;

		if (target < task->instruction.address || target > run->end) {
			state.dbg_regs[count].addr = target;
			state.dbg_regs[count++].ctrl = control;
		}
	}
	registers.iov_len = offsetof(typeof(state), dbg_regs) + count * sizeof(state.dbg_regs[0]);
	return ptrace(PTRACE_SETREGSET, task->tid, NT_ARM_HW_BREAK, &registers) == 0;
}

/* Any exception makes a store-exclusive fail, so a loop around one never ends if it is stepped. */
int machine_begin_step(struct task *task)
{
	struct exclusive_run run = {};

	if (!find_exclusive_run(task, &run))
		return PTRACE_SINGLESTEP;
	if (!set_breakpoints(task, &run, BREAK_IN_USER_MODE)) {
		set_breakpoints(task, &run, 0);
		return PTRACE_SINGLESTEP;
	}
	task->exclusive = run;
	return PTRACE_CONT;
}

void machine_end_step(struct task *task, UNUSED bool has_run)
{
	if (task->exclusive.end)
		set_breakpoints(task, &task->exclusive, 0);
	task->exclusive = (struct exclusive_run){};
}
