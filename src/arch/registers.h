/*
 * The registers and calling conventions of x86-64 and aarch64. Any build knows both, so that it can
 * resolve probes in the other's files.
 */
#pragma once

#include "base/base.h"

struct machine_register {
	const char *name;	/* as the assembler has it: "rdi" */
	const char *event_name; /* as a kprobe or uprobe event has it: "di" */
	unsigned offset;	/* in struct pt_regs */
};

/* Registers are known by their DWARF numbers. Those that have none follow the rest. */
struct machine {
	unsigned elf; /* EM_X86_64 or EM_AARCH64 */
	const struct machine_register *registers;
	unsigned register_count;
	unsigned general_count; /* the first so many are those that DWARF expressions can name */

	unsigned pc, sp, frame_pointer, result, second_result;
	unsigned result_address; /* in which a caller passes the place for a result in memory */
	unsigned status;	 /* tells the privilege level; see .user_mask */
	u64 user_mask, user_value;

	unsigned argument_count, arguments[8];
	unsigned go_argument_count, go_arguments[16]; /* which carry Go's results too */

	/* What a call pushes: the CFA is this far above sp at a function's first instruction. */
	unsigned return_address_size;
};

/* NULL for any other machine. */
const struct machine *machine_find(unsigned elf);
const struct machine *machine_host(void);

/*
 * The bits of a return address that this machine never uses for a signature: on aarch64, as many as
 * the kernel gives to addresses. The others are all 0 in a program, and all 1 in the kernel.
 */
u64 machine_address_mask(void);

/* Some bits of a register. */
struct register_part {
	unsigned number, offset; /* of the whole, in DWARF and in struct pt_regs */
	unsigned shift, width;
};

/* Finds "rdi", "di", "eax", "r8d", "ah", "x0", "w0", "lr" and so on. "di" has 16 bits. */
bool machine_find_register(const struct machine *machine, const char *name,
			   struct register_part *part);
