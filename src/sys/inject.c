#include "sys/inject.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sys/inject_recovery.h"
#include "sys/vectors.h"

#ifdef __aarch64__
#define CODE_ALIGNMENT 4

static void load_call(struct user_regs_struct *registers, long number, const u64 *arguments)
{
	registers->pstate &= ~AARCH64_BRANCH_TYPE;
	registers->regs[8] = number;
	memcpy(registers->regs, arguments, 6 * sizeof(u64));
}
#else
#define CODE_ALIGNMENT 1

static void load_call(struct user_regs_struct *registers, long number, const u64 *arguments)
{
	registers->orig_rax = -1;
	registers->eflags &= ~X86_TRAP_FLAG;
	registers->rax = number;
	registers->rdi = arguments[0];
	registers->rsi = arguments[1];
	registers->rdx = arguments[2];
	registers->r10 = arguments[3];
	registers->r8 = arguments[4];
	registers->r9 = arguments[5];
}
#endif

static u64 search(int memory_fd, const struct maps_entry *mapping)
{
	u8 code[4096];

	for (u64 at = mapping->start;
	     at < mapping->end && pread(memory_fd, code, sizeof(code), at) == sizeof(code);
	     at += sizeof(code))
		for (size_t i = 0; i + SYSCALL_LENGTH <= sizeof(code); i += CODE_ALIGNMENT)
			if (memcmp(code + i, SYSCALL_CODE, SYSCALL_LENGTH) == 0)
				return at + i;
	return 0;
}

/* The vdso nearly always has one. Failing that, any code will do that the process cannot change. */
u64 inject_find_syscall(int memory_fd, const struct maps_entry *mappings, size_t count)
{
	u64 address = 0;

	for (size_t i = 0; i < count && !address; i++)
		if (streq(mappings[i].path, "[vdso]"))
			address = search(memory_fd, &mappings[i]);
	for (size_t i = 0; i < count && !address; i++)
		if (mappings[i].executable && !mappings[i].writable && !mappings[i].shared)
			address = search(memory_fd, &mappings[i]);
	return address;
}

static bool await_stop(struct injection *injection, int *status)
{
	if (injection->await)
		return injection->await(injection->context, status);
	return TEMP_FAILURE_RETRY(waitpid(injection->tid, status, __WALL)) > 0 &&
	       WIFSTOPPED(*status);
}

/* Resumes the thread, and returns an errno unless it stops as @request asks. */
static int run_to_stop(struct injection *injection, int request)
{
	for (int signal = 0, status;;) {
		ptrace(request, injection->tid, 0, (long)signal);
		if (!await_stop(injection, &status))
			return ESRCH;
		signal = WSTOPSIG(status);
		if (status >> 16 == PTRACE_EVENT_STOP) {
			injection->is_group_stopped = signal != SIGTRAP;
			injection->skips_group_stop |= signal != SIGTRAP;
			if (request == PTRACE_CONT)
				return 0;
			signal = 0;
		} else if (signal == SYSCALL_STOP) {
			return 0;
		} else if (signal != SIGSTOP) {
			return EPERM; /* all others are blocked, so the call itself raised it */
		} else if (request == PTRACE_CONT) {
			ptrace(PTRACE_INTERRUPT, injection->tid, 0, 0);
		}
	}
}

void inject_begin(struct injection *injection)
{
	int tid = injection->tid;

	if (injection->failure || !tracee_get_registers(tid, &injection->registers) ||
	    ptrace(PTRACE_GETSIGMASK, tid, sizeof(u64), &injection->mask) < 0) {
		injection->failure = ESRCH;
		return;
	}
	injection->base = injection->registers;
	injection->vectors = vectors_save(tid);
	if (injection->recovery)
		recovery_begin(injection);
	if (injection->syscall_instruction)
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(u64), &(u64){ UINT64_MAX });
	else
		injection->failure = ENOEXEC;
}

s64 inject_syscall(struct injection *injection, long number, const u64 arguments[6])
{
	struct user_regs_struct registers = injection->base;

	registers.TRACEE_PC = injection->syscall_instruction;
	load_call(&registers, number, arguments);
	if (!injection->failure)
		tracee_set_registers(injection->tid, &registers);
	for (int stop = 0; stop < 2 && !injection->failure; stop++)
		injection->failure = run_to_stop(injection, PTRACE_SYSCALL);
	if (!injection->failure && !tracee_get_registers(injection->tid, &registers))
		injection->failure = ESRCH;
	return injection->failure ? -injection->failure : (s64)registers.TRACEE_RESULT;
}

void inject_and_detach(struct injection *injection, long number, const u64 arguments[6])
{
	struct user_regs_struct registers = injection->base;

	registers.TRACEE_PC = injection->syscall_instruction;
	load_call(&registers, number, arguments);
	if (!injection->failure) {
		ptrace(PTRACE_SETSIGMASK, injection->tid, sizeof(u64), &injection->mask);
		tracee_set_registers(injection->tid, &registers);
	}
	ptrace(PTRACE_DETACH, injection->tid, 0, 0);
	vectors_restore(0, injection->vectors);
	free(injection->saved);
	injection->saved = NULL;
}

/* The thread stays in the recovery code until it has its mask back and is at a stop like its first.
 */
static void end_with_recovery(struct injection *injection)
{
	if (injection->failure != ESRCH) {
		ptrace(PTRACE_INTERRUPT, injection->tid, 0, 0);
		if (run_to_stop(injection, PTRACE_CONT) == ESRCH)
			injection->failure = ESRCH;
	}
	if (injection->failure != ESRCH) {
		ptrace(PTRACE_SETSIGMASK, injection->tid, sizeof(u64), &injection->mask);
		tracee_set_registers(injection->tid, &injection->registers);
	}
	recovery_end(injection);
}

static void end_plainly(struct injection *injection)
{
	/* If another thread's exec killed this one, its ID may now belong to the new program. */
	if (injection->failure == ESRCH)
		return;
	tracee_set_registers(injection->tid, &injection->registers);
	/* The kernel restarts a system call only on its way back from looking for signals. */
	if (tracee_will_restart(&injection->registers)) {
		ptrace(PTRACE_INTERRUPT, injection->tid, 0, 0);
		if (run_to_stop(injection, PTRACE_CONT) == ESRCH)
			return;
	}
	ptrace(PTRACE_SETSIGMASK, injection->tid, sizeof(u64), &injection->mask);
}

void inject_end(struct injection *injection)
{
	(injection->saved ? end_with_recovery : end_plainly)(injection);
	vectors_restore(injection->failure == ESRCH ? 0 : injection->tid, injection->vectors);
	injection->vectors = (struct iovec){};
}

/* The name is put with the recovery code or below the stack pointer, and then taken away again. */
static s64 create_file(struct injection *injection, const char *whole_name)
{
	char name[16] = "", saved[sizeof(name)];
	u64 address = injection->recovery ? injection->recovery + RECOVERY_NAME :
					    injection->registers.TRACEE_SP - sizeof(name);
	s64 fd;

	memcpy(name, whole_name, strnlen(whole_name, sizeof(name) - 1));
	if (pread(injection->memory_fd, saved, sizeof(name), address) != sizeof(name) ||
	    pwrite(injection->memory_fd, name, sizeof(name), address) != sizeof(name))
		return -EFAULT;
	fd = inject(injection, SYS_memfd_create, address, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	return pwrite(injection->memory_fd, saved, sizeof(name), address) < 0 ? -EFAULT : fd;
}

int inject_memory_file(struct injection *injection, const char *name, size_t size, int *remote_fd,
		       struct error *error)
{
	if ((*remote_fd = create_file(injection, name)) < 0)
		return fail_with(-1, error, -*remote_fd, "it cannot make a file in memory");

	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", injection->tid, *remote_fd);
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd >= 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 && ftruncate(fd, size) == 0)
		return fd;
	error_set(error, errno, "memory cannot be shared with it");
	inject(injection, SYS_close, *remote_fd);
	close_descriptor(&fd);
	return -1;
}

int inject_shared_memory(struct injection *injection, const char *name, size_t size, int protection,
			 u64 *address, struct error *error)
{
	int remote_fd, fd = inject_memory_file(injection, name, size, &remote_fd, error);

	if (fd < 0)
		return -1;

	/* After mlockall(), a new mapping is locked and filled. So it grows only once unlocked. */
	s64 page = inject(injection, SYS_mmap, 0, 1, protection, MAP_SHARED, remote_fd),
	    mapped = page;

	inject(injection, SYS_close, remote_fd);
	if (page >= 0) {
		inject(injection, SYS_munlock, page, 1);
		mapped = inject(injection, SYS_mremap, page, 1, size, MREMAP_MAYMOVE);
		if (mapped < 0)
			inject(injection, SYS_munmap, page, 1);
	}
	if (mapped < 0) {
		close(fd);
		return fail_with(-1, error, -mapped, "it cannot map shared memory");
	}
	*address = mapped;
	return fd;
}
