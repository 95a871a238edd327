/* The x86-64 side of machine.h. */
#include "path/tracer/machine.h"

enum {
	PUSHF = 0x9c,
	POPF = 0x9d,
	IRET = 0xcf,
};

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
