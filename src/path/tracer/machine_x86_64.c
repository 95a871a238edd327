/* The x86-64 side of machine.h. */
#include <sys/syscall.h>

#include "path/tracer/machine.h"

enum {
	PUSHF = 0x9c,
	POPF = 0x9d,
	IRET = 0xcf,
	/* Each restart begins the timeout again, so endless signals would make it endless. */
	RESTART_LIMIT = 8,
};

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
	/* The kernel hides a flag that was set for a tracer, so this one is the program's. */
	task->steps_itself = task->registers.eflags & X86_TRAP_FLAG;
	return PTRACE_SINGLESTEP;
}

static bool is_opcode(const struct task *task, u8 opcode)
{
	bool has_prefix = task->code[0] == 0x66 || (task->code[0] & 0xf0) == 0x40;

	return task->instruction.length == 1 + has_prefix && task->code[has_prefix] == opcode;
}

/* The trap flag that makes a step must never become the program's own. */
void machine_end_step(struct task *task, bool has_run)
{
	u16 flags;

	if (task->steps_itself || (has_run && (is_opcode(task, POPF) || is_opcode(task, IRET))))
		return;
	/* Once popf or iret has been stepped, the kernel takes the flag for the program's. */
	if (task->registers.eflags & X86_TRAP_FLAG) {
		task->registers.eflags &= ~X86_TRAP_FLAG;
		task->registers_changed = true;
	}
	if (has_run && is_opcode(task, PUSHF) &&
	    space_read(task->space, task->registers.rsp, &flags, sizeof(flags))) {
		flags &= ~X86_TRAP_FLAG;
		space_write(task->space, task->registers.rsp, &flags, sizeof(flags));
	}
}
