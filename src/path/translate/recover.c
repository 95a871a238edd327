/* Moves a stopped thread between the program's code and any instruction of the cache. */
#include "path/translate/runner.h"

enum {
	LAHF_FLAGS = 0xd5,
	OVERFLOW_FLAG = 0x800,
	LOG_START = 4, /* not the start of a segment, which only the helper may begin */
};

void runner_enter(struct runner *runner, struct cache_entrance entrance)
{
	const struct share *share = &runner->cache->code.share;
	u64 self = share->slots.items[runner->slot].address;
	u64 no_rseq = self + offsetof(struct shared_thread, no_rseq);
	struct shared_thread *shared = runner->shared;
	struct task *task = runner->task;

	shared->self = self;
	shared->header = share->header_address;
	shared->gs_base = runner->gs_base = task->registers.gs_base;
	shared->rseq = task->rseq ?: no_rseq;
	shared->rseq_clear = task->rseq ?: no_rseq + sizeof(u64);
	shared->no_rseq[0] = 1;
	shared->request = REQUEST_NONE;
	shared->must_ask = task->hold.is_on;
	shared->head = shared->tail = runner->tail = LOG_START;

	runner->block = entrance.block->number;
	runner->is_stopping = false;
	task_enter_region(task, entrance.block->last.from.region);
	task->registers.rip = share->address + entrance.offset;
	task->registers.gs_base = self;
	task->registers_changed = true;
}

static bool leave_helper(const struct runner *runner, struct user_regs_struct *registers)
{
	const struct x86_code *code = &runner->cache->code;
	const struct shared_thread *shared = runner->shared;
	u64 offset = registers->rip - x86_address(code, code->helper);

	if (offset >= (u64)(helper_end - helper_start))
		return false;
	registers->rip =
		offset >= (u64)(helper_linked - helper_start) ? shared->link : registers->rcx;
	registers->rcx = shared->rcx;
	registers->orig_rax = -1; /* its futex calls are not to be restarted */
	if (offset >= (u64)(helper_saved - helper_start)) {
		registers->rax = shared->saved.rax;
		registers->rdx = shared->saved.rdx;
		registers->rsi = shared->saved.rsi;
		registers->rdi = shared->saved.rdi;
		registers->r10 = shared->saved.r10;
		registers->r11 = shared->saved.r11;
	}
	if (offset >= (u64)(helper_flags_saved - helper_start)) {
		registers->eflags &= ~(u64)(LAHF_FLAGS | OVERFLOW_FLAG);
		registers->eflags |= shared->flags >> 8 & LAHF_FLAGS;
		registers->eflags |= shared->flags & 1 ? OVERFLOW_FLAG : 0;
	}
	return true;
}

static void restore_borrowed(const struct shared_thread *shared, struct mark mark,
			     struct user_regs_struct *registers)
{
	unsigned long long *const scratches[] = {
		[X86_RBX] = &registers->rbx,	      [X86_RBP] = &registers->rbp,
		[X86_RSI] = &registers->rsi,	      [X86_RDI] = &registers->rdi,
		[X86_R8 + X86_RBX] = &registers->r11, [X86_R8 + X86_RBP] = &registers->r13,
		[X86_R8 + X86_RSI] = &registers->r14, [X86_R8 + X86_RDI] = &registers->r15,
	};

	if (mark.flags & SAVED_RCX)
		registers->rcx = shared->rcx;
	if (mark.flags & SAVED_RAX)
		registers->rax = shared->rax;
	if (mark.scratch)
		*scratches[mark.scratch] = shared->scratch;
}

/* Adds the branch that the thread had taken and not logged. A system call's time is in already. */
static void finish_branch(struct task *task, struct path_edge edge)
{
	if (edge.kind == PATH_FALL) {
		task->position = edge.from;
		return;
	}
	edge.to = task_place(task, edge.to.address);
	path_stream_edge(task->stream, &edge);
	task->position = edge.to;
}

static void lose_track(struct task *task)
{
	task->position = (struct path_place){};
	task_note(task, PATH_GAP, task_place(task, task->registers.rip), 0,
		  "the program wrote over its log");
}

static void follow_mark(struct runner *runner, struct mark mark)
{
	struct cache *cache = runner->cache;
	const struct block *block = cache->blocks.items[runner->block];
	struct task *task = runner->task;
	struct path_edge edge = block ? block->last : (struct path_edge){};

	if (mark.kind == MARK_EXIT) {
		edge = cache->exits.items[mark.value].edge;
	} else if (mark.kind == MARK_INDIRECT) {
		edge.to.address = runner->shared->target;
	} else {
		edge.kind = PATH_FALL;
		edge.from.address = edge.to.address = mark.value;
	}
	task->registers.rip = edge.to.address;
	if (mark.flags & AFTER_SYSCALL)
		task->registers.rcx = edge.to.address;
	if (mark.kind == MARK_STALE)
		cache_invalidate(cache, (struct address_range){ mark.value, mark.value + 1 });

	if (block &&
	    (mark.kind != MARK_AT || mark.value - block->start <= block->end - block->start))
		finish_branch(task, edge);
	else
		lose_track(task);
}

/* A stop is a preemption. Nor may the kernel be left with a descriptor that is in the cache. */
static void leave_section(const struct runner *runner)
{
	struct task *task = runner->task;
	const struct rseq_section *section = cache_find_section(runner->cache, task->registers.rip);

	if (task->rseq && section)
		rseq_abort(task, section);
	else if (runner->cache->has_had_sections)
		rseq_disarm(task);
}

bool runner_leave(struct runner *runner)
{
	struct task *task = runner->task;
	bool was_in_helper = leave_helper(runner, &task->registers);
	struct mark mark;

	task->registers.gs_base = runner->gs_base;
	task->registers_changed = true;
	if (cache_find_mark(runner->cache, task->registers.rip, &mark)) {
		restore_borrowed(runner->shared, mark, &task->registers);
		follow_mark(runner, mark);
	} else {
		lose_track(task);
	}
	leave_section(runner);
	return was_in_helper;
}
