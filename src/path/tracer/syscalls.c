#include "path/tracer/syscalls.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

bool syscall_needs_tracer(long number)
{
	switch (number) {
	case SYS_clone:
	case SYS_clone3:
	case SYS_execve:
	case SYS_execveat:
	case SYS_exit:
	case SYS_exit_group:
	case SYS_rt_sigreturn:
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_mremap:
	case SYS_munmap:
	case SYS_remap_file_pages:
	case SYS_shmat:
	case SYS_shmdt:
	case SYS_mlockall:
	case SYS_setrlimit:
	case SYS_prlimit64:
	case SYS_openat2:
	case SYS_ptrace:
	case SYS_prctl:
	case SYS_rseq:
	case SYS_seccomp:
#ifdef __x86_64__
	case SYS_arch_prctl:
	case SYS_open:
	case SYS_fork:
	case SYS_vfork:
	case 335: /* uretprobe and uprobe, which check where they are called from */
	case 336:
#endif
		return true;
	default:
		return false;
	}
}

bool syscall_may_confine(const struct task *task)
{
#ifdef __x86_64__
	if (task->syscall == SYS_arch_prctl)
		return true;
#endif
	return task->syscall == SYS_prctl || task->syscall == SYS_seccomp;
}

bool syscall_limits_memory(const struct task *task)
{
	if (task->syscall == SYS_prlimit64)
		return (int)task->arguments[1] == RLIMIT_AS && task->arguments[2];
	return task->syscall == SYS_setrlimit && (int)task->arguments[0] == RLIMIT_AS;
}

int syscall_opened_file(const struct task *task, s64 result)
{
#ifdef __x86_64__
	if (task->syscall == SYS_open && task->arguments[1] & O_ACCMODE)
		return (int)MAX(result, -1);
#endif
	if (task->syscall == SYS_openat2 ||
	    (task->syscall == SYS_openat && task->arguments[2] & O_ACCMODE))
		return (int)MAX(result, -1);
	return task->syscall == SYS_mmap && result > 0 && task->arguments[2] & PROT_EXEC &&
			       !(task->arguments[3] & MAP_ANONYMOUS) ?
		       (int)task->arguments[4] :
		       -1;
}

bool syscall_shares_memory(const struct task *task)
{
	u64 flags = task->arguments[0];

	if (task->syscall == SYS_clone3)
		space_read(task->space, task->arguments[0], &flags, sizeof(flags));
#ifdef __x86_64__
	if (task->syscall == SYS_vfork || task->syscall == SYS_fork)
		return task->syscall == SYS_vfork;
#endif
	return flags & CLONE_VM;
}

static struct range pages(u64 start, u64 size)
{
	u64 end = start + ROUND_UP(size, (u64)getpagesize());

	return (struct range){ start, end < start ? UINT64_MAX : end };
}

size_t syscall_remaps(const struct task *task, s64 result, struct range ranges[2])
{
	const u64 *arguments = task->arguments;
	size_t count = 0;

	switch (task->syscall) {
	case SYS_mmap:
		if (result > 0 || arguments[3] & MAP_FIXED)
			ranges[count++] =
				pages(result > 0 ? (u64)result : arguments[0], arguments[1]);
		break;
	case SYS_mremap:
		ranges[count++] = pages(arguments[0], arguments[1]);
		if (result > 0 || arguments[3] & MREMAP_FIXED)
			ranges[count++] =
				pages(result > 0 ? (u64)result : arguments[4], arguments[2]);
		break;
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_munmap:
	case SYS_remap_file_pages:
		ranges[count++] = pages(arguments[0], arguments[1]);
		break;
	case SYS_shmdt:
		ranges[count++] = pages(arguments[0], 1);
		break;
	case SYS_shmat:
		/* The size of a segment is not among the arguments. */
		if (result > 0)
			ranges[count++] = (struct range){ result, UINT64_MAX };
		break;
	default:
		break;
	}
	return count;
}
