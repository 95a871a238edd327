#include "runtime/native.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/base.h"

_Thread_local struct runtime *current_runtime;

bool runtime_read(enum address_space space, void *to, u64 address, size_t size)
{
	const struct runtime_host *host = &current_runtime->host;
	struct iovec local = { to, size }, remote = { (void *)address, size };
	bool done;

	if (space == SPACE_USER)
		done = process_vm_readv(host->user_thread ?: getpid(), &local, 1, &remote, 1, 0) ==
		       (ssize_t)size;
	else
		done = host->read_kernel && host->read_kernel(host->data, to, address, size);
	if (!done)
		memset(to, 0, size);
	return done;
}

bool runtime_send(ref frame UNUSED, const void *records, u64 size)
{
	current_runtime->output.take(current_runtime->output.data, records, size);
	return true;
}

u64 bpf_ktime_get_ns(void)
{
	return monotonic_ns();
}

u64 bpf_jiffies64(void)
{
	const struct runtime_host *host = &current_runtime->host;

	return host->jiffies ? host->jiffies(host->data) : 0;
}

u32 bpf_get_prandom_u32(void)
{
	return arc4random();
}

u32 bpf_get_smp_processor_id(void)
{
	return sched_getcpu();
}

u64 bpf_get_current_pid_tgid(void)
{
	return (u64)getpid() << 32 | (u32)gettid();
}

u64 bpf_get_current_uid_gid(void)
{
	return (u64)getgid() << 32 | getuid();
}

u64 bpf_get_current_task(void)
{
	const struct runtime_host *host = &current_runtime->host;

	return host->task ? host->task(host->data) : 0;
}

long bpf_get_current_comm(void *buffer, u32 size)
{
	memset(buffer, 0, size);
	return prctl(PR_GET_NAME, buffer);
}
