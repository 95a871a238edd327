#include "stack/vm/walk.h"

#include "stack/routines/vm_passes.h"
#include "stack/vm/type.h"

enum {
	CACHED_BLOCKS = 64,
	CACHED_BLOCK_SIZE = 1024,
};

/* The routines read a few words at a time, so blocks of the process are kept for one stack. */
struct live_walk {
	struct vm_source source;
	int pid;
	u64 starts[CACHED_BLOCKS];
	char blocks[CACHED_BLOCKS][CACHED_BLOCK_SIZE];
	struct vm_walk walk;
};

static bool read_live(struct vm_source *source, void *to, u64 size, u64 address)
{
	struct live_walk *live = (struct live_walk *)source;

	for (u64 done = 0, part; done < size; done += part) {
		u64 into = (address + done) % CACHED_BLOCK_SIZE, start = address + done - into;
		u64 slot = hash_number(0, start) % CACHED_BLOCKS;

		if (!start)
			return false;
		if (live->starts[slot] != start) {
			if (!vm_read_process(live->pid, live->blocks[slot], CACHED_BLOCK_SIZE,
					     start))
				return false;
			live->starts[slot] = start;
		}
		part = MIN(size - done, CACHED_BLOCK_SIZE - into);
		memcpy((char *)to + done, live->blocks[slot] + into, part);
	}
	return true;
}

static struct live_walk *begin_walk(struct unwind *unwind, const struct vm_thread *thread)
{
	struct live_walk *live = xmalloc(sizeof(*live));

	live->source = (struct vm_source){ .memory = thread->memory, .read = read_live };
	live->pid = (int)unwind->trace.pid;
	memset(live->starts, 0, sizeof(live->starts));
	memset(&live->walk, 0, offsetof(struct vm_walk, listed));
	live->walk.unwind = (uintptr_t)unwind;
	live->walk.source = (uintptr_t)&live->source;
	live->walk.is_late = !thread->is_stopped;
	live->walk.thread_pointer = thread->thread_pointer;

	/* Nothing here tells it from an earlier process with its ID, so no other walk shares this.
	 */
	live->walk.process = mix(live->pid, monotonic_ns());
	return live;
}

static enum trace_ending follow_generated(void *walk)
{
	return vm_follow_generated((uintptr_t)walk);
}

/* Takes back the frames that rt_vm_merge() has put after the last native one. */
static void unmerge(struct vm_walk *walk, struct unwind *unwind)
{
	struct trace *trace = &unwind->trace;
	u32 end = trace->count;

	while (trace->count && trace->frames[trace->count - 1].flags & TRACE_VM)
		trace->count--;
	for (u32 i = trace->count; i < end; i++) {
		vm_list_frame(walk, trace->frames[i].address, trace->frames[i].offset);
		vm_anchor(walk, unwind->stack_pointers[i]);
	}
}

static bool runs_interpreter(struct vm_walk *walk, const struct unwind *unwind)
{
	if (!unwind->vm_layout)
		return false;

	const struct vm_layout *layout = vm_ref(walk, unwind->vm_layout);

	for (u32 i = 0; i < unwind->trace.count; i++)
		if (vm_is_in_loop(layout, unwind->vm_start + layout->text_shift,
				  &unwind->trace.frames[i]))
			return true;
	return false;
}

bool vm_unwind_finish(struct unwind *unwind, const struct unwind_source *source,
		      const struct vm_thread *thread)
{
	AUTO_FREE struct live_walk *live = begin_walk(unwind, thread);
	struct vm_walk *walk = &live->walk;
	struct unwind_source with_vms = *source;
	u64 handle = (uintptr_t)walk;

	live->source.read_stack = source->read;
	live->source.stack_data = source->data;
	with_vms.follow_generated = follow_generated;
	with_vms.generated_data = walk;
	if (unwind->listed_by)
		unmerge(walk, unwind);

	u64 first = unwind->trace.count - (unwind->trace.ending == ENDING_NO_TABLE);

	unwind_finish(unwind, UNWIND_HOST, &with_vms);
	rt_vm_begin(handle);
	if (unwind->listed_by)
		rt_vm_merge(handle, unwind->listed_by - 1, first);
	else if (thread->is_stopped)
		vm_add_listed_frames(handle);
	vm_name_frames(handle);
	return unwind->listed_by || !runs_interpreter(walk, unwind);
}

void vm_name_late(struct trace *trace, struct stack_memory *memory)
{
	AUTO_FREE struct unwind *unwind = xcalloc(1, sizeof(*unwind));

	memcpy(&unwind->trace, trace, TRACE_SIZE(trace->count));

	AUTO_FREE struct live_walk *live =
		begin_walk(unwind, &(struct vm_thread){ .memory = memory });

	rt_vm_begin((uintptr_t)&live->walk);
	vm_name_frames((uintptr_t)&live->walk);
	memcpy(trace, &unwind->trace, TRACE_SIZE(unwind->trace.count));
}
