#include "sys/inject_recovery.h"

#include <sys/syscall.h>
#include <unistd.h>

#ifdef __aarch64__

enum {
	/* The code lies in the padding of the frame, between its mask and its registers. */
	FRAME_SKIPPED = offsetof(ucontext_t, uc_stack),
	CODE_AT = offsetof(ucontext_t, uc_sigmask) + sizeof(u64) - FRAME_SKIPPED,
	RECOVERY_SIZE = offsetof(ucontext_t, uc_mcontext.__reserved) +
			sizeof(struct fpsimd_context) + sizeof(struct _aarch64_ctx) - FRAME_SKIPPED,
	ENTRY_AT = CODE_AT + 32,
};

/* Only rt_sigreturn can jump with every register set. */
static void write_code(const struct injection *injection, u8 *bytes,
		       struct user_regs_struct *registers)
{
	static const u32 code[] = { 0xd4000001, 0xd2800008 | SYS_rt_sigreturn << 5, 0xd4000001 };
	struct fpsimd_context vectors = { .head = { FPSIMD_MAGIC, sizeof(vectors) } };
	ucontext_t frame = { .uc_stack.ss_flags = -1 }; /* which leaves the alternate stack alone */
	struct user_fpsimd_struct state = {};

	ptrace(PTRACE_GETREGSET, injection->tid, NT_PRFPREG,
	       &(struct iovec){ &state, sizeof(state) });
	vectors.fpsr = state.fpsr;
	vectors.fpcr = state.fpcr;
	memcpy(vectors.vregs, state.vregs, sizeof(vectors.vregs));
	memcpy(&frame.uc_sigmask, &injection->mask, sizeof(injection->mask));
	memcpy(frame.uc_mcontext.regs, registers->regs, sizeof(registers->regs));
	frame.uc_mcontext.sp = registers->sp;
	frame.uc_mcontext.pc = registers->pc;
	frame.uc_mcontext.pstate = registers->pstate;
	memcpy(frame.uc_mcontext.__reserved, &vectors, sizeof(vectors));
	memcpy(bytes, (u8 *)&frame + FRAME_SKIPPED, RECOVERY_SIZE);
	memcpy(bytes + ENTRY_AT, code, sizeof(code));
	registers->sp = injection->recovery - FRAME_SKIPPED - sizeof(siginfo_t);
	registers->pstate &= ~AARCH64_BRANCH_TYPE;
}

_Static_assert((int)RECOVERY_NAME >= CODE_AT && RECOVERY_NAME + 16 <= ENTRY_AT,
	       "the name must fit");
#else

enum {
	MASK_AT = 0,
	PC_AT = 8,
	ENTRY_AT = RECOVERY_NAME + 16,
	RECOVERY_SIZE = 256,
};

static u8 *put_constant(u8 *at, u8 number, u64 value)
{
	*at++ = 0x48 | number >> 3; /* movabs, which leaves the flags alone */
	*at++ = 0xb8 | (number & 7);
	return mempcpy(at, &value, sizeof(value));
}

static void write_code(const struct injection *injection, u8 *bytes,
		       struct user_regs_struct *registers)
{
	enum {
		RAX,
		RCX,
		RDX,
		RSI = 6,
		RDI,
		R8,
		R9,
		R10,
		R11
	};
	u64 pc = registers->rip, result = registers->rax;
	u8 *at = mempcpy(bytes + ENTRY_AT, SYSCALL_CODE, SYSCALL_LENGTH);

	if (tracee_will_restart(registers)) {
		pc -= SYSCALL_LENGTH;
		result = (s64)result == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall :
								 registers->orig_rax;
	}
	memcpy(bytes + MASK_AT, &injection->mask, sizeof(injection->mask));
	memcpy(bytes + PC_AT, &pc, sizeof(pc));

	at = put_constant(at, RAX, SYS_rt_sigprocmask);
	at = put_constant(at, RDI, SIG_SETMASK);
	at = put_constant(at, RSI, injection->recovery + MASK_AT);
	at = put_constant(at, RDX, 0);
	at = put_constant(at, R10, sizeof(injection->mask));
	at = mempcpy(at, SYSCALL_CODE, SYSCALL_LENGTH);

	const u64 values[][2] = {
		{ RAX, result },	 { RCX, registers->rcx }, { RDX, registers->rdx },
		{ RSI, registers->rsi }, { RDI, registers->rdi }, { R8, registers->r8 },
		{ R9, registers->r9 },	 { R10, registers->r10 }, { R11, registers->r11 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		at = put_constant(at, values[i][0], values[i][1]);
	at = mempcpy(at, "\xff\x25", 2); /* jmp *pc(%rip) */
	memcpy(at, &(s32){ PC_AT - (at + 4 - bytes) }, sizeof(s32));
	registers->orig_rax = -1;
}
#endif

struct inject_saved {
	u8 bytes[RECOVERY_SIZE];
};

/* What follows the one segment of a vDSO is its section headers, which only debuggers read. */
u64 inject_find_recovery(int memory_fd, const struct maps_entry *mappings, size_t count)
{
	for (const struct maps_entry *vdso = mappings; vdso < mappings + count; vdso++) {
		u64 address = (vdso->end - RECOVERY_SIZE) & -16ULL;
		Elf64_Ehdr header;
		Elf64_Phdr segment;

		if (streq(vdso->path, "[vdso]") &&
		    pread(memory_fd, &header, sizeof(header), vdso->start) == sizeof(header) &&
		    pread(memory_fd, &segment, sizeof(segment), vdso->start + header.e_phoff) ==
			    sizeof(segment) &&
		    segment.p_type == PT_LOAD && segment.p_memsz <= address - vdso->start)
			return address;
	}
	return 0;
}

bool inject_is_recovering(u64 recovery, u64 pc)
{
	return recovery && pc - recovery < RECOVERY_SIZE;
}

void recovery_begin(struct injection *injection)
{
	struct inject_saved *saved = xcalloc(1, sizeof(*saved));
	u8 bytes[RECOVERY_SIZE] = {};

	write_code(injection, bytes, &injection->base);
	if (pread(injection->memory_fd, saved->bytes, RECOVERY_SIZE, injection->recovery) !=
		    RECOVERY_SIZE ||
	    pwrite(injection->memory_fd, bytes, RECOVERY_SIZE, injection->recovery) !=
		    RECOVERY_SIZE) {
		free(saved);
		return;
	}
	injection->saved = saved;
	injection->syscall_instruction = injection->recovery + ENTRY_AT;
	injection->base.TRACEE_PC = injection->syscall_instruction + SYSCALL_LENGTH;
	tracee_set_registers(injection->tid, &injection->base);
}

void recovery_end(struct injection *injection)
{
	/* This fails only if the memory is gone. */
	if (pwrite(injection->memory_fd, injection->saved->bytes, RECOVERY_SIZE,
		   injection->recovery) < 0)
		injection->failure = ESRCH;
	free(injection->saved);
	injection->saved = NULL;
}
