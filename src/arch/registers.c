#include "arch/registers.h"

#include <stdio.h>

#include "arch/decode.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP,
	CS
};

static const struct machine_register x86_registers[] = {
	{ "rax", "ax", 80 },  { "rdx", "dx", 96 },	 { "rcx", "cx", 88 },
	{ "rbx", "bx", 40 },  { "rsi", "si", 104 },	 { "rdi", "di", 112 },
	{ "rbp", "bp", 32 },  { "rsp", "sp", 152 },	 { "r8", "r8", 72 },
	{ "r9", "r9", 64 },   { "r10", "r10", 56 },	 { "r11", "r11", 48 },
	{ "r12", "r12", 24 }, { "r13", "r13", 16 },	 { "r14", "r14", 8 },
	{ "r15", "r15", 0 },  { "rip", "ip", 128 },	 { "cs", "cs", 136 },
	{ "ss", "ss", 160 },  { "flags", "flags", 144 }, { "orig_rax", "orig_ax", 120 },
};

static const struct machine x86 = {
	.elf = EM_X86_64,
	.registers = x86_registers,
	.register_count = ARRAY_SIZE(x86_registers),
	.general_count = RIP + 1,
	.pc = RIP,
	.sp = RSP,
	.frame_pointer = RBP,
	.result = RAX,
	.second_result = RDX,
	.result_address = RDI,
	.status = CS,
	.user_mask = 3,
	.user_value = 3,
	.argument_count = 6,
	.arguments = { RDI, RSI, RDX, RCX, R8, R9 },
	.go_argument_count = 9,
	.go_arguments = { RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11 },
	.return_address_size = 8,
};

#define X(number)                                                                                  \
	{                                                                                          \
		"x" #number, "x" #number, 8 * (number)                                             \
	}

static const struct machine_register aarch64_registers[] = {
	X(0),
	X(1),
	X(2),
	X(3),
	X(4),
	X(5),
	X(6),
	X(7),
	X(8),
	X(9),
	X(10),
	X(11),
	X(12),
	X(13),
	X(14),
	X(15),
	X(16),
	X(17),
	X(18),
	X(19),
	X(20),
	X(21),
	X(22),
	X(23),
	X(24),
	X(25),
	X(26),
	X(27),
	X(28),
	X(29),
	X(30),
	{ "sp", "sp", 248 },
	{ "pc", "pc", 256 },
	{ "pstate", "pstate", 264 },
};

static const struct machine aarch64 = {
	.elf = EM_AARCH64,
	.registers = aarch64_registers,
	.register_count = ARRAY_SIZE(aarch64_registers),
	.general_count = 33,
	.pc = 32,
	.sp = 31,
	.frame_pointer = 29,
	.result = 0,
	.second_result = 1,
	.result_address = 8,
	.status = 33,
	.user_mask = 0xf,
	.user_value = 0,
	.argument_count = 8,
	.arguments = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.go_argument_count = 16,
	.go_arguments = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 },
	.return_address_size = 0,
};

const struct machine *machine_find(unsigned elf)
{
	if (elf == EM_X86_64)
		return &x86;
	return elf == EM_AARCH64 ? &aarch64 : NULL;
}

const struct machine *machine_host(void)
{
	return machine_find(DECODE_HOST);
}

u64 machine_address_mask(void)
{
#ifdef __aarch64__
	/* Bit 55 marks the kernel's half. Where there are no signatures, xpaclri does nothing. */
	register u64 link __asm__("x30") = (1ULL << 55) - 1;

	__asm__("hint #7 // xpaclri" : "+r"(link));
	return link;
#else
	return UINT64_MAX;
#endif
}

/* Whether @name is @prefix, @length bytes of @stem, and @suffix. */
static bool is_joined(const char *name, const char *prefix, const char *stem, int length,
		      const char *suffix)
{
	char joined[32];

	snprintf(joined, sizeof(joined), "%s%.*s%s", prefix, length, stem, suffix);
	return streq(name, joined);
}

static unsigned x86_part_width(unsigned number, const char *name, unsigned *shift)
{
	const char *stem = x86_registers[number].event_name;

	if (number >= R8 && number <= R15) {
		if (is_joined(name, "", stem, 3, "d"))
			return 32;
		if (is_joined(name, "", stem, 3, "w"))
			return 16;
		return is_joined(name, "", stem, 3, "b") || is_joined(name, "", stem, 3, "l") ? 8 :
												0;
	}
	if (number > RIP)
		return streq(name, stem) ? 64 : 0;
	if (is_joined(name, "e", stem, 2, ""))
		return 32;
	if (streq(name, stem))
		return 16;
	if (number <= RBX && is_joined(name, "", stem, 1, "h")) {
		*shift = 8;
		return 8;
	}
	return is_joined(name, "", stem, number <= RBX ? 1 : 2, "l") ? 8 : 0;
}

static unsigned aarch64_part_width(unsigned number, const char *name)
{
	if ((number == 29 && streq(name, "fp")) || (number == 30 && streq(name, "lr")))
		return 64;
	return number <= 30 && is_joined(name, "w", aarch64_registers[number].name + 1, 2, "") ?
		       32 :
		       0;
}

bool machine_find_register(const struct machine *machine, const char *name,
			   struct register_part *part)
{
	for (unsigned number = 0; number < machine->register_count; number++) {
		*part = (struct register_part){ number, machine->registers[number].offset, 0, 64 };
		if (!streq(name, machine->registers[number].name))
			part->width = machine == &x86 ? x86_part_width(number, name, &part->shift) :
							aarch64_part_width(number, name);
		if (part->width)
			return true;
	}
	return false;
}
