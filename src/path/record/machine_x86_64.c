#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "path/record/machine.h"

enum {
	PUSHF = 0x9c,
	/* A restarted call begins its timeout again, so signals must not be able to go on forever.
	 */
	RESTART_LIMIT = 8,
};

u64 machine_pc(const struct task *task)
{
	return task->registers.rip;
}

void machine_set_pc(struct task *task, u64 pc)
{
	task->registers.rip = pc;
	task->registers_changed = true;
}

bool machine_is_own_abi(u32 architecture)
{
	return architecture == AUDIT_ARCH_X86_64;
}

bool machine_will_restart(const struct task *task)
{
	return (s64)task->registers.orig_rax >= 0 && machine_result_restarts(task->registers.rax);
}

void machine_undo_interruption(struct task *task)
{
	static const u16 repeatable[] = {
		SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait,
		SYS_semop,	SYS_semtimedop,	 SYS_io_getevents, SYS_io_uring_enter,
		SYS_accept,	SYS_accept4,	 SYS_read,	   SYS_readv,
		SYS_recvfrom,	SYS_recvmsg,	 SYS_recvmmsg,	   SYS_write,
		SYS_writev,	SYS_sendto,	 SYS_sendmsg,
	};

	if ((s64)task->registers.rax != -EINTR || task->restarts >= RESTART_LIMIT)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(repeatable); i++) {
		if (task->registers.orig_rax == repeatable[i]) {
			task->registers.rax = -ERESTARTNOHAND;
			task->registers_changed = true;
			task->restarts++;
		}
	}
}

int machine_begin_step(struct task *task)
{
	/* The kernel hides the flag when it was set for a tracer. */
	task->steps_itself = task->registers.eflags & MACHINE_TRAP_FLAG;
	return PTRACE_SINGLESTEP;
}

static bool is_pushf(const struct task *task)
{
	return (task->instruction.length == 1 && task->code[0] == PUSHF) ||
	       (task->instruction.length == 2 && task->code[0] == 0x66 && task->code[1] == PUSHF);
}

void machine_end_step(struct task *task, bool has_run)
{
	u16 flags;

	/* Otherwise popf would make the tracer's trap flag the program's own. */
	if (has_run && !task->steps_itself && is_pushf(task) &&
	    space_read(task->space, task->registers.rsp, &flags, sizeof(flags))) {
		flags &= ~MACHINE_TRAP_FLAG;
		space_write(task->space, task->registers.rsp, &flags, sizeof(flags));
	}
}
