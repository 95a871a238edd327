/* The registers of a thread as it enters and leaves the cache. */
#include <x86intrin.h>

#include "path/translate/x86_64/emit.h"
#include "sys/process.h"

#define SAVED(shared, offset) ((shared)->saved[((offset)-THREAD_SAVED) / sizeof(u64)])

enum {
	LAHF_FLAGS = 0xd5,
	OVERFLOW_FLAG = 0x800,
	ALIGNMENT_CHECK_FLAG = 0x40000,
};

const char *backend_obstacle(const struct task *task)
{
	AUTO_FREE char *features = process_status(task->tid, "x86_Thread_features");

	return features && strstr(features, "shstk") ? "it has a shadow stack" : NULL;
}

bool backend_can_call(UNUSED long number)
{
	return true;
}

void backend_answer(struct cache_thread *thread, u32 offset)
{
	thread->shared->link = thread->cache->code.buffer.address + offset;
}

bool backend_can_enter(const struct task *task)
{
	return !(task->registers.eflags & (X86_TRAP_FLAG | ALIGNMENT_CHECK_FLAG));
}

void backend_enter(struct cache_thread *thread, u64 self)
{
	SAVED(thread->shared, THREAD_GS_BASE) = thread->own_base = thread->task->registers.gs_base;
	thread->task->registers.gs_base = self;
}

bool backend_leave(struct cache_thread *thread)
{
	struct user_regs_struct *registers = &thread->task->registers;
	const struct shared_thread *shared = thread->shared;
	u64 offset = registers->rip - thread->cache->code.buffer.address - HELPER_OFFSET;

	registers->gs_base = thread->own_base;
	thread->task->registers_changed = true;
	if (offset >= (u64)(helper_end - helper_start))
		return false;
	registers->rip =
		offset >= (u64)(helper_linked - helper_start) ? shared->link : registers->rcx;
	registers->rcx = SAVED(shared, THREAD_RCX);
	registers->orig_rax = -1; /* its futex calls are not to be restarted */
	if (offset >= (u64)(helper_saved - helper_start)) {
		registers->rax = SAVED(shared, THREAD_HELPER);
		registers->rdx = SAVED(shared, THREAD_HELPER + 8);
		registers->rsi = SAVED(shared, THREAD_HELPER + 16);
		registers->rdi = SAVED(shared, THREAD_HELPER + 24);
		registers->r10 = SAVED(shared, THREAD_HELPER + 32);
		registers->r11 = SAVED(shared, THREAD_HELPER + 40);
	}
	if (offset >= (u64)(helper_flags_saved - helper_start)) {
		registers->eflags &= ~(u64)(LAHF_FLAGS | OVERFLOW_FLAG);
		registers->eflags |= SAVED(shared, THREAD_FLAGS) >> 8 & LAHF_FLAGS;
		registers->eflags |= SAVED(shared, THREAD_FLAGS) & 1 ? OVERFLOW_FLAG : 0;
	}
	return true;
}

void backend_restore(struct cache_thread *thread, struct code_mark mark)
{
	struct user_regs_struct *registers = &thread->task->registers;
	const struct shared_thread *shared = thread->shared;
	unsigned long long *const scratches[] = {
		[X86_RBX] = &registers->rbx,	      [X86_RBP] = &registers->rbp,
		[X86_RSI] = &registers->rsi,	      [X86_RDI] = &registers->rdi,
		[X86_R8 + X86_RBX] = &registers->r11, [X86_R8 + X86_RBP] = &registers->r13,
		[X86_R8 + X86_RSI] = &registers->r14, [X86_R8 + X86_RDI] = &registers->r15,
	};

	if (mark.flags & SAVED_RCX)
		registers->rcx = SAVED(shared, THREAD_RCX);
	if (mark.flags & SAVED_RAX)
		registers->rax = SAVED(shared, THREAD_RAX);
	if (mark.flags & AFTER_SYSCALL)
		registers->rcx = registers->rip;
	if (mark.scratch)
		*scratches[mark.scratch] = SAVED(shared, THREAD_SCRATCH);
}

u64 backend_read_counter(void)
{
	return __rdtsc();
}
