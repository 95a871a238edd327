/* What a handler learns of its thread and of the time, where BPF would ask a helper. */
#include <linux/prctl.h>
#include <linux/time.h>

#include "agent/agent.h"

enum {
	ARCH_GET_FS = 0x1003,
	NS_PER_SECOND = 1000 * 1000 * 1000,
};

/* 0 if it would take a system call. */
u64 thread_pointer(void)
{
	u64 pointer = 0;

#ifdef __x86_64__
	if (agent_constants.has_fs_instructions)
		__asm__ volatile("rdfsbase %0" : "=r"(pointer));
#else
	__asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
	return pointer;
}

static bool is_contained(void)
{
	return READ_ONCE(agent_memory()->is_contained);
}

AGENT_ROUTINE(pid_tgid)
{
	struct agent_slot *slot = slot_of(hit);
	u64 pointer = thread_pointer(), epoch = READ_ONCE(hit->status->epoch);

	if (pointer && epoch && slot->thread_pointer == pointer && slot->epoch == epoch)
		return slot->ids;
	slot->ids = is_contained() ? REQUEST(hit, RT_pid_tgid, 0) :
				     (u64)SYSTEM_CALL(getpid) << 32 | SYSTEM_CALL(gettid);
	slot->thread_pointer = pointer;
	slot->epoch = slot->ids ? epoch : 0;
	return slot->ids;
}

AGENT_ROUTINE(uid_gid)
{
	return is_contained() ? REQUEST(hit, RT_uid_gid, 0) :
				(u64)SYSTEM_CALL(getgid) << 32 | SYSTEM_CALL(getuid);
}

/* Only the target and its descendants have an agent. */
AGENT_ROUTINE(is_descendant, u64 pid)
{
	return pid == agent_pid_tgid(hit) >> 32 || REQUEST(hit, RT_is_descendant, pid);
}

static u64 find_fact(const struct patch_hit *hit, enum thread_fact fact)
{
	u64 pointer = thread_pointer();

	switch (fact) {
	case FACT_PARENT:
		return is_contained() ? REQUEST(hit, REQUEST_FACT, fact) :
					(u64)SYSTEM_CALL(getppid);
	case FACT_EFFECTIVE_IDS:
		return is_contained() ? REQUEST(hit, REQUEST_FACT, fact) :
					(u64)SYSTEM_CALL(getegid) << 32 | SYSTEM_CALL(geteuid);
	case FACT_PROGRAM_INODE:
		return agent_constants.program_inode;
	case FACT_PROGRAM_CODE:
		return agent_constants.program_code;
	case FACT_PROGRAM_HEADERS:
		return agent_constants.program_headers;
	case FACT_THREAD_POINTER:
#ifdef __x86_64__
		if (!agent_constants.has_fs_instructions)
			SYSTEM_CALL(arch_prctl, ARCH_GET_FS, &pointer);
#endif
		break;
	}
	return pointer;
}

u64 agent_context(const struct patch_hit *hit, u64 offset)
{
	if (offset < CONTEXT_VECTORS)
		return find_fact(hit, (offset - CONTEXT_FACTS) / sizeof(u64));

	u64 word = (offset - CONTEXT_VECTORS) / sizeof(u64);

	return hit->vectors[word / 2][word % 2];
}

u64 bpf_ktime_get_ns(void)
{
	int (*clock)(int, struct __kernel_timespec *) = (void *)agent_constants.clock;
	struct __kernel_timespec now = {};

	if (clock)
		clock(CLOCK_MONOTONIC, &now);
	else
		SYSTEM_CALL(clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec - agent_memory()->clock_offset;
}

u32 bpf_get_prandom_u32(void)
{
	return mix(SETTING(seed), __sync_fetch_and_add(&agent_memory()->random, 1));
}

u32 bpf_get_smp_processor_id(void)
{
	u32 cpu = 0;

	SYSTEM_CALL(getcpu, &cpu);
	return cpu;
}

long bpf_get_current_comm(void *buffer, u32 size)
{
	clear_bytes(buffer, size);
	return SYSTEM_CALL(prctl, PR_GET_NAME, buffer);
}
