/*
 * A second trap has the same registers as a true second access may have, so only the interrupt can
 * tell them apart. It saves the registers where the trap did, just below the stack pointer, and
 * they then have the flag of the unfinished step. So each trap notes its place, and a program at
 * each interrupt looks whether the CPU's last trap is in that state. If so, it adds the trap to a
 * set. The set is shared, because the task may have moved to another CPU before it tries again.
 */
#include "provider/kernel/retraps.h"

#include <bpf/bpf.h>
#include <elf.h>

#include "arch/registers.h"
#include "provider/place/kernel_types.h"

/* As in struct pt_regs. */
struct trap {
	u64 sp, pc, pstate;
};

enum {
	TRAP_OFFSET = 31 * sizeof(u64), /* in struct pt_regs, after x0 to x30 */
	PSTATE_STEPPING = 1 << 21,
	INTERRUPTED_LIMIT = 1024,

	/* The programs' registers, and the place of their one struct trap. */
	CONTEXT = BPF_REG_6,
	LAST = BPF_REG_7,
	LOCAL = -(int)sizeof(struct trap),
};

struct maps {
	int last;	 /* for each CPU, a struct trap; its .sp is 0 once it has been examined */
	int interrupted; /* the set of those that will come again */
	int handler;
};

struct code VEC_OF(struct bpf_insn);

static void add(struct code *code, u8 opcode, u8 to, u8 from, int offset, int number)
{
	vec_push(code, (struct bpf_insn){ opcode, to, from, (s16)offset, number });
}

static void add_call(struct code *code, enum bpf_func_id helper)
{
	add(code, BPF_JMP | BPF_CALL, 0, 0, 0, (int)helper);
}

static void add_map(struct code *code, u8 to, int map)
{
	add(code, BPF_LD | BPF_DW, to, BPF_PSEUDO_MAP_FD, 0, map);
	add(code, 0, 0, 0, 0, 0);
}

static void add_number(struct code *code, u8 to, int number)
{
	add(code, BPF_ALU64 | BPF_MOV, to, 0, 0, number);
}

static void add_sum(struct code *code, u8 to, u8 from, int number)
{
	add(code, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
	add(code, BPF_ALU64 | BPF_ADD, to, 0, 0, number);
}

static void add_load(struct code *code, u8 to, u8 base, int offset)
{
	add(code, BPF_LDX | BPF_MEM | BPF_DW, to, base, offset, 0);
}

static void add_store(struct code *code, u8 base, int offset, u8 from)
{
	add(code, BPF_STX | BPF_MEM | BPF_DW, base, from, offset, 0);
}

static void add_exit(struct code *code)
{
	add_number(code, BPF_REG_0, 0);
	add(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static void add_exit_if_no_result(struct code *code)
{
	add(code, BPF_JMP | BPF_JNE, BPF_REG_0, 0, 2, 0);
	add_exit(code);
}

/* Points LAST at the CPU's last trap, and adds that to the set if its step has been interrupted. */
static void add_examination(struct code *code, const struct maps *maps, int frame_size)
{
	size_t skips[4], count = 0;

	add(code, BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, LOCAL, 0);
	add_map(code, BPF_REG_1, maps->last);
	add_sum(code, BPF_REG_2, BPF_REG_10, LOCAL);
	add_call(code, BPF_FUNC_map_lookup_elem);
	add_exit_if_no_result(code);
	add_sum(code, LAST, BPF_REG_0, 0);

	add_load(code, BPF_REG_3, LAST, offsetof(struct trap, sp));
	skips[count++] = code->count;
	add(code, BPF_JMP | BPF_JEQ, BPF_REG_3, 0, 0, 0);
	add_sum(code, BPF_REG_1, BPF_REG_10, LOCAL);
	add_number(code, BPF_REG_2, sizeof(struct trap));
	add_sum(code, BPF_REG_3, BPF_REG_3, TRAP_OFFSET - frame_size);
	add_call(code, BPF_FUNC_probe_read_kernel);
	for (int at = 0; at < (int)sizeof(struct trap); at += sizeof(u64)) {
		add_load(code, BPF_REG_1, BPF_REG_10, LOCAL + at);
		add_load(code, BPF_REG_2, LAST, at);
		skips[count++] = code->count;
		add(code, BPF_JMP | BPF_JNE | BPF_X, BPF_REG_1, BPF_REG_2, 0, 0);
	}

	add_map(code, BPF_REG_1, maps->interrupted);
	add_sum(code, BPF_REG_2, BPF_REG_10, LOCAL);
	add_sum(code, BPF_REG_3, BPF_REG_10, LOCAL);
	add_number(code, BPF_REG_4, BPF_ANY);
	add_call(code, BPF_FUNC_map_update_elem);
	while (count--)
		code->items[skips[count]].off = (s16)(code->count - skips[count] - 1);
	add(code, BPF_ST | BPF_MEM | BPF_DW, LAST, 0, offsetof(struct trap, sp), 0);
}

static int load(enum bpf_prog_type type, const struct code *code)
{
	return bpf_prog_load(type, "spile_retraps", "Dual MIT/GPL", code->items, code->count, NULL);
}

static int load_for_interrupts(const struct maps *maps, int frame_size)
{
	AUTO_VEC struct code code = {};

	add_examination(&code, maps, frame_size);
	add_exit(&code);
	return load(BPF_PROG_TYPE_RAW_TRACEPOINT, &code);
}

/* It examines the last trap too: this one may be in an interrupt, before that one's tracepoint. */
static int load_for_traps(const struct maps *maps, int frame_size)
{
	AUTO_VEC struct code code = {};

	add(&code, BPF_ALU64 | BPF_MOV | BPF_X, CONTEXT, BPF_REG_1, 0, 0);
	add_examination(&code, maps, frame_size);
	for (int at = 0; at < (int)sizeof(struct trap); at += sizeof(u64)) {
		add_load(&code, BPF_REG_1, CONTEXT, TRAP_OFFSET + at);
		if (at == offsetof(struct trap, pstate))
			add(&code, BPF_ALU64 | BPF_OR, BPF_REG_1, 0, 0, PSTATE_STEPPING);
		add_store(&code, LAST, at, BPF_REG_1);
	}

	/* Deleting gives 0 if the trap was in the set. */
	add_map(&code, BPF_REG_1, maps->interrupted);
	add_sum(&code, BPF_REG_2, LAST, 0);
	add_call(&code, BPF_FUNC_map_delete_elem);
	add_exit_if_no_result(&code);

	add(&code, BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, CONTEXT, 0, 0);
	add_map(&code, BPF_REG_2, maps->handler);
	add_number(&code, BPF_REG_3, 0);
	add_call(&code, BPF_FUNC_tail_call);
	add_exit(&code);
	return load(BPF_PROG_TYPE_PERF_EVENT, &code);
}

static int create_map(enum bpf_map_type type, u32 key_size, u32 value_size, u32 count)
{
	return bpf_map_create(type, "spile_retraps", key_size, value_size, count, NULL);
}

static bool keep(struct attachment *attachment, int fd)
{
	if (fd >= 0)
		attachment->keep(attachment, fd);
	return fd >= 0;
}

int retraps_filter(struct attachment *attachment, int program, struct error *error)
{
	if (machine_host()->elf != EM_AARCH64)
		return program;

	const struct type *frame = kernel_type(attachment->resolver, "struct pt_regs", error);

	if (!frame)
		return -1;

	AUTO_CLOSE int last =
		create_map(BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(u32), sizeof(struct trap), 1);
	AUTO_CLOSE int interrupted =
		create_map(BPF_MAP_TYPE_HASH, sizeof(struct trap), 1, INTERRUPTED_LIMIT);
	/* The kernel empties an array of programs when its last descriptor is closed. */
	struct maps maps = { last, interrupted,
			     create_map(BPF_MAP_TYPE_PROG_ARRAY, sizeof(u32), sizeof(u32), 1) };
	AUTO_CLOSE int examiner = load_for_interrupts(&maps, (int)type_size(frame));
	int filter = -1;

	if (keep(attachment, maps.handler) && examiner >= 0 &&
	    keep(attachment, bpf_raw_tracepoint_open("irq_handler_entry", examiner)) &&
	    keep(attachment, filter = load_for_traps(&maps, (int)type_size(frame))) &&
	    !bpf_map_update_elem(maps.handler, &(u32){ 0 }, &program, BPF_ANY))
		return filter;
	return fail_with(-1, error, errno, "cannot watch for interrupts that repeat a breakpoint");
}
