/* Seizing threads with ptrace, and their registers, on the machine that spile runs on. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "base/error.h"
#include "sys/process.h"

/* Follows its clones, execs and exit, and whatever further PTRACE_O_* @options ask for. */
bool tracee_seize(int tid, long options);

/* Seizes those threads of @pid that are not ours yet, and adds them to @tids. */
bool tracee_seize_threads(int pid, long options, struct process_ids *tids, struct error *error);

unsigned long tracee_event_message(int tid);

#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))

/* The signal in the wait status of a system call's stop, with PTRACE_O_TRACESYSGOOD. */
#define SYSCALL_STOP (SIGTRAP | 0x80)

/* What an interrupted system call returns while the kernel decides whether to restart it. */
enum {
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

static inline bool syscall_result_restarts(s64 result)
{
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

/* Returns how many bytes were read, which is fewer for a 32-bit thread, and 0 on failure. */
static inline size_t tracee_get_registers(int tid, struct user_regs_struct *registers)
{
	struct iovec buffer = { registers, sizeof(*registers) };

	return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &buffer) == 0 ? buffer.iov_len : 0;
}

static inline void tracee_set_registers(int tid, struct user_regs_struct *registers)
{
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
	       &(struct iovec){ registers, sizeof(*registers) });
}

/*
 * TRACEE_ABI is the AUDIT_ARCH_* that SYS_* numbers are for. The rest name registers: CALL, and
 * FIRST to FOURTH, have the number and the arguments of a system call that is about to be made.
 */
#ifdef __aarch64__
#define TRACEE_ABI AUDIT_ARCH_AARCH64
#define TRACEE_PC pc
#define TRACEE_SP sp
#define TRACEE_RESULT regs[0]
#define TRACEE_CALL regs[8]
#define TRACEE_FIRST regs[0]
#define TRACEE_SECOND regs[1]
#define TRACEE_THIRD regs[2]
#define TRACEE_FOURTH regs[3]
#define SYSCALL_CODE "\x01\x00\x00\xd4" /* svc #0 */
#define AARCH64_BRANCH_TYPE 0xc00ULL	/* in pstate: an indirect branch has just been taken */

/* The kernel moves the thread back to the system call before it stops for a signal, not after. */
static inline bool tracee_will_restart(UNUSED const struct user_regs_struct *registers)
{
	return false;
}
#else
#define TRACEE_ABI AUDIT_ARCH_X86_64
#define TRACEE_PC rip
#define TRACEE_SP rsp
#define TRACEE_RESULT rax
#define TRACEE_CALL rax
#define TRACEE_FIRST rdi
#define TRACEE_SECOND rsi
#define TRACEE_THIRD rdx
#define TRACEE_FOURTH r10
#define SYSCALL_CODE "\x0f\x05"
#define X86_TRAP_FLAG 0x100

/* Whether the kernel, on resuming the thread, will move it back to restart a system call. */
static inline bool tracee_will_restart(const struct user_regs_struct *registers)
{
	return (s64)registers->orig_rax >= 0 && syscall_result_restarts(registers->rax);
}
#endif

#define SYSCALL_LENGTH (sizeof(SYSCALL_CODE) - 1)
