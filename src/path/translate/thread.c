/* Moves a stopped thread between the program's code and any instruction of the cache. */
#include "path/translate/thread.h"

#include "path/tracer/machine.h"
#include "path/translate/backend.h"

enum {
	LOG_START = 4, /* not the start of a segment, which only the helper may begin */
};

void cache_thread_enter(struct cache_thread *thread, struct cache_entrance entrance)
{
	const struct share *share = &thread->cache->code.share;
	u64 self = share->slots.items[thread->slot].address;
	u64 no_rseq = self + offsetof(struct shared_thread, no_rseq);
	struct shared_thread *shared = thread->shared;
	struct task *task = thread->task;

	shared->self = self;
	shared->header = share->header_address;
	shared->rseq = task->rseq ?: no_rseq;
	shared->rseq_clear = task->rseq ?: no_rseq + sizeof(u64);
	shared->no_rseq[0] = 1;
	shared->request = REQUEST_NONE;
	shared->asked = 0;
	shared->must_ask = task->throttle.is_on;
	shared->head = shared->tail = thread->tail = LOG_START;

	thread->block = entrance.block->number;
	thread->is_stopping = false;
	task_enter_region(task, entrance.block->last.from.region);
	backend_enter(thread, self);
	machine_set_pc(task, share->address + entrance.offset);
}

/* Records the branch that the thread took and had not logged. A system call is timed already. */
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
	task->position = PLACE_UNKNOWN;
	task_note(task, PATH_GAP, task_place(task, machine_pc(task)), 0,
		  "the program wrote over its log");
}

/* Records the way from the root of its tree to @block, which nothing has logged. */
static void follow_tree(struct task *task, const struct block *block)
{
	struct path_edge edges[TREE_DEPTH];

	for (size_t i = 0, count = cache_path_to(block, edges); i < count; i++)
		if (!path_edge_is_idle(&edges[i]))
			path_stream_edge(task->stream, &edges[i]);
}

static void follow_mark(struct cache_thread *thread, struct code_mark mark)
{
	struct cache *cache = thread->cache;
	struct task *task = thread->task;
	const struct block *root = cache->blocks.items[thread->block], *block;
	struct path_edge edge = {};

	if (mark.kind == MARK_EXIT) {
		block = cache->exits.items[mark.value].block;
		edge = cache->exits.items[mark.value].edge;
	} else if (mark.kind == MARK_INDIRECT) {
		block = root ? root->ending : NULL;
		edge = block ? block->last : edge;
		edge.to.address = backend_landing_address(thread->shared->target);
	} else {
		block = cache_block_at(cache, machine_pc(task) - cache->code.share.address) ?: root;
		edge = block ? block->last : edge;
		edge.kind = PATH_FALL;
		edge.from.address = edge.to.address = mark.value;
	}
	machine_set_pc(task, edge.to.address);
	backend_restore(thread, mark);
	if (mark.kind == MARK_STALE)
		cache_invalidate(cache, (struct range){ mark.value, mark.value + 1 });

	if (!block || block->root != root ||
	    (mark.kind == MARK_AT && mark.value - block->start > block->end - block->start)) {
		lose_track(task);
		return;
	}
	follow_tree(task, block);
	finish_branch(task, edge);
}

/* A stop counts as preemption. Also, rseq_cs must not be left pointing into the cache. */
static void leave_section(const struct cache_thread *thread)
{
	struct task *task = thread->task;
	const struct rseq_section *section = cache_find_section(thread->cache, machine_pc(task));

	if (task->rseq && section)
		rseq_abort(task, section);
	else if (thread->cache->has_had_sections)
		rseq_disarm(task);
}

bool cache_thread_leave(struct cache_thread *thread)
{
	struct task *task = thread->task;
	bool was_in_helper = backend_leave(thread);
	u64 asked = thread->shared->asked & COUNT_MASK, now = monotonic_ns();
	struct code_mark mark;

	if (cache_find_mark(thread->cache, machine_pc(task), &mark))
		follow_mark(thread, mark);
	else
		lose_track(task);
	path_stream_time(task->stream, asked ? clock_time(thread->clock, asked) : now);
	path_stream_wait(task->stream, now);
	leave_section(thread);
	return was_in_helper;
}
