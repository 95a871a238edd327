/*
 * path-encode PROGRAM [LOSE_FROM LOSE_TO]: single-steps PROGRAM, and writes what a processor that
 * traces only user space would have written. The instructions with those numbers are lost.
 *
 *   steps        the address of each instruction, less those that were lost
 *   pt           Intel PT with compressed addresses and returns, PSBs, interrupts and time stamps
 *   bts          BTS records, with the ways into and out of the kernel
 *   pt.ends, bts.ends   where each piece ends, which is at each system call
 *
 * The time stamp counter is FIRST_TICK plus TICKS for each instruction so far.
 */
// build path-encode on x86_64: -lipt -lZydis
#include <Zydis/Zydis.h>
#include <err.h>
#include <intel-pt.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define KERNEL 0xffffffff81000000
#define FIRST_TICK 6000000000

enum {
	TICKS = 2000,
	PSB_PERIOD = 701, /* instructions */
	INTERRUPT_PERIOD = 97,
	RETURN_STACK = 64,
};

static uint8_t trace[1 << 22];
static struct pt_encoder *encoder;
static struct pt_packet_tnt bits;
static uint64_t last_ip, count, returns[RETURN_STACK], return_count;
static FILE *steps, *bts, *pt_ends, *bts_ends;
static bool is_on;

static void put(struct pt_packet packet)
{
	if (pt_enc_next(encoder, &packet) < 0)
		errx(1, "cannot encode a packet of type %d", packet.type);
}

static void flush_bits(void)
{
	if (bits.bit_size)
		put((struct pt_packet){ bits.bit_size > 6 ? ppt_tnt_64 : ppt_tnt_8,
					.payload.tnt = bits });
	bits = (struct pt_packet_tnt){};
}

static void put_bit(bool taken)
{
	bits.payload = bits.payload << 1 | taken;
	if (++bits.bit_size == 9)
		flush_bits();
}

/* An address of 0 is suppressed. */
static void put_ip(enum pt_packet_type type, uint64_t ip)
{
	struct pt_packet_ip payload = { pt_ipc_sext_48, ip & 0xffffffffffff };

	if (!ip)
		payload.ipc = pt_ipc_suppressed;
	else if (last_ip && ip >> 16 == last_ip >> 16)
		payload = (struct pt_packet_ip){ pt_ipc_update_16, ip & 0xffff };
	flush_bits();
	put((struct pt_packet){ type, .payload.ip = payload });
	last_ip = ip ?: last_ip;
}

static void put_time(void)
{
	put((struct pt_packet){ ppt_tsc, .payload.tsc.tsc = FIRST_TICK + TICKS * count });
}

static void put_psb(uint64_t ip)
{
	flush_bits();
	last_ip = return_count = 0;
	put((struct pt_packet){ .type = ppt_psb });
	put_time();
	put((struct pt_packet){ ppt_mode, .payload.mode = { pt_mol_exec, .bits.exec.csl = 1 } });
	if (is_on)
		put_ip(ppt_fup, ip);
	put((struct pt_packet){ .type = ppt_psbend });
}

static void put_record(uint64_t from, uint64_t to)
{
	uint64_t record[3] = { from, to };

	fwrite(record, sizeof(record), 1, bts);
}

static void leave_kernel(uint64_t ip)
{
	put((struct pt_packet){ .type = ppt_pad });
	put_time();
	put_ip(ppt_tip_pge, ip);
	put_record(KERNEL + 1, ip);
	is_on = true;
}

static void enter_kernel(uint64_t ip)
{
	put_ip(ppt_tip_pgd, 0);
	put_record(ip, KERNEL);
	is_on = false;
}

static void put_branch(const ZydisDecodedInstruction *instruction, uint64_t ip, uint64_t next)
{
	ZydisInstructionCategory category = instruction->meta.category;
	uint64_t after = ip + instruction->length, offset;

	if (category == ZYDIS_CATEGORY_SYSCALL) {
		enter_kernel(ip);
		pt_enc_get_offset(encoder, &offset);
		fprintf(pt_ends, "%lu\n", offset);
		fprintf(bts_ends, "%ld\n", ftell(bts));
		return;
	}
	if (category == ZYDIS_CATEGORY_COND_BR)
		put_bit(next != after);
	else if (category == ZYDIS_CATEGORY_RET && return_count && returns[--return_count] == next)
		put_bit(true);
	else if (instruction->meta.branch_type && !instruction->raw.imm[0].is_relative)
		put_ip(ppt_tip, next);
	if (category == ZYDIS_CATEGORY_CALL && return_count < RETURN_STACK)
		returns[return_count++] = after;
	if (next != after || (instruction->meta.branch_type && category != ZYDIS_CATEGORY_COND_BR))
		put_record(ip, next);
}

static void put_step(const ZydisDecodedInstruction *instruction, uint64_t ip, uint64_t next,
		     uint64_t lose_from, uint64_t lose_to)
{
	if (count >= lose_from && count < lose_to) {
		if (count++ == lose_from) {
			flush_bits();
			put((struct pt_packet){ .type = ppt_ovf });
			last_ip = return_count = 0;
		}
		if (count == lose_to)
			put_ip(ppt_fup, next);
		is_on = true;
		return;
	}
	if (count % PSB_PERIOD == 0)
		put_psb(ip);
	if (is_on && count % INTERRUPT_PERIOD == 0) {
		put_ip(ppt_fup, ip);
		enter_kernel(ip);
	}
	if (!is_on)
		leave_kernel(ip);
	fprintf(steps, "0x%lx\n", ip);
	count++;
	put_branch(instruction, ip, next);
}

static ZydisDecodedInstruction decode(int child, uint64_t ip)
{
	long code[2] = { ptrace(PTRACE_PEEKTEXT, child, ip, 0),
			 ptrace(PTRACE_PEEKTEXT, child, ip + 8, 0) };
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, sizeof(code),
							&instruction)))
		errx(1, "no instruction at %#lx", ip);
	return instruction;
}

/* Gives the address of the next instruction, which may be a signal handler's; or 0 at the end. */
static uint64_t step(int child)
{
	struct user_regs_struct registers;
	struct __ptrace_peeksiginfo_args first = { .flags = PTRACE_PEEKSIGINFO_SHARED, .nr = 1 };
	siginfo_t pending;
	int status;

	ptrace(PTRACE_SINGLESTEP, child, 0, 0);
	if (waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status))
		return 0;
	if (ptrace(PTRACE_PEEKSIGINFO, child, &first, &pending) == 1) {
		ptrace(PTRACE_SINGLESTEP, child, 0, 0);
		waitpid(child, &status, 0);
		ptrace(PTRACE_SINGLESTEP, child, 0, pending.si_signo);
		waitpid(child, &status, 0);
	}
	ptrace(PTRACE_GETREGS, child, 0, &registers);
	return registers.rip;
}

static FILE *create(const char *name)
{
	FILE *file = fopen(name, "we");

	if (!file)
		err(1, "%s", name);
	return file;
}

int main(int argc, char **argv)
{
	struct pt_config config = { sizeof(config), .begin = trace, .end = trace + sizeof(trace) };
	uint64_t lose_from = argc > 3 ? strtoul(argv[2], NULL, 10) : 0;
	uint64_t lose_to = argc > 3 ? strtoul(argv[3], NULL, 10) : 0, size;
	struct user_regs_struct registers;
	int child = fork();

	if (!child) {
		personality(ADDR_NO_RANDOMIZE);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl(argv[1], argv[1], NULL);
		err(1, "%s", argv[1]);
	}
	encoder = pt_alloc_encoder(&config);
	steps = create("steps");
	bts = create("bts");
	pt_ends = create("pt.ends");
	bts_ends = create("bts.ends");
	waitpid(child, NULL, 0);
	if (ptrace(PTRACE_GETREGS, child, 0, &registers) < 0)
		err(1, "cannot trace %s", argv[1]);
	for (uint64_t ip = registers.rip, next; ip; ip = next) {
		ZydisDecodedInstruction instruction = decode(child, ip);

		/* A string instruction stops at each repetition, but is traced once. */
		while ((next = step(child)) == ip)
			continue;
		put_step(&instruction, ip, next, lose_from, lose_to);
	}
	pt_enc_get_offset(encoder, &size);
	fwrite(trace, 1, size, create("pt"));
	return 0;
}
