#include "path/translate/inject.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "path/record/machine.h"

static const u8 syscall_code[] = { 0x0f, 0x05 };

static u64 search(const struct space *space, const struct maps_entry *mapping)
{
	u8 code[4096];

	for (u64 at = mapping->start; at < mapping->end; at += sizeof(code)) {
		const u8 *found;

		if (!space_read(space, at, code, sizeof(code)))
			break;
		found = memmem(code, sizeof(code), syscall_code, sizeof(syscall_code));
		if (found)
			return at + (found - code);
	}
	return 0;
}

/* Other threads are running, so no code may be changed. The vdso nearly always serves. */
static u64 find_syscall_instruction(const struct task *task)
{
	struct space *space = task->space;
	u64 address = 0;

	space_read_mappings(space, task->tid);
	vec_for_each(mapping, &space->mappings)
		if (!address && streq(mapping->entry.path, "[vdso]"))
			address = search(space, &mapping->entry);
	vec_for_each(mapping, &space->mappings)
		if (!address && !space_is_volatile(mapping))
			address = search(space, &mapping->entry);
	return address;
}

struct injection inject_begin(struct task *task)
{
	struct injection injection = { .task = task, .registers = task->registers };
	struct space *space = task->space;

	if (!space->syscall_instruction)
		space->syscall_instruction = find_syscall_instruction(task);
	if (!space->syscall_instruction)
		injection.failure = ENOEXEC;
	task_get_mask(task, &injection.mask);
	task_set_mask(task, UINT64_MAX);
	return injection;
}

/* Resumes the thread, and returns an errno unless it stops as @request asks. */
static int run_to_stop(struct task *task, int request)
{
	for (int signal = 0, status;;) {
		task_resume(task, request, signal);
		if (!task_await(task, &status))
			return ESRCH;
		signal = WSTOPSIG(status);
		if (status >> 16 == PTRACE_EVENT_STOP) {
			task->owes_stop |= signal != SIGTRAP;
			if (request == PTRACE_CONT)
				return 0;
			signal = 0;
		} else if (signal == SYSCALL_STOP) {
			return 0;
		} else if (signal != SIGSTOP) {
			return EPERM; /* all others are blocked, so the call itself raised it */
		} else if (request == PTRACE_CONT) {
			task_interrupt(task);
		}
	}
}

s64 inject_syscall(struct injection *injection, long number, const u64 arguments[6])
{
	struct task *task = injection->task;
	struct user_regs_struct *registers = &task->registers;

	registers->rip = task->space->syscall_instruction;
	registers->orig_rax = -1;
	registers->eflags &= ~MACHINE_TRAP_FLAG;
	registers->rax = number;
	registers->rdi = arguments[0];
	registers->rsi = arguments[1];
	registers->rdx = arguments[2];
	registers->r10 = arguments[3];
	registers->r8 = arguments[4];
	registers->r9 = arguments[5];
	task->registers_changed = true;
	for (int stop = 0; stop < 2 && !injection->failure; stop++)
		injection->failure = run_to_stop(task, PTRACE_SYSCALL);
	if (!injection->failure && !task_read_registers(task))
		injection->failure = ESRCH;
	return injection->failure ? -injection->failure : (s64)registers->rax;
}

void inject_end(struct injection *injection)
{
	struct task *task = injection->task;

	task->registers = injection->registers;
	task->registers_changed = true;
	/* The kernel restarts a system call only on its way back from looking for signals. */
	if (machine_will_restart(task)) {
		task_interrupt(task);
		run_to_stop(task, PTRACE_CONT);
	}
	if (!task->is_dying)
		task_set_mask(task, injection->mask);
}
