/*
 * What the routines for stacks share. A routine takes only numbers, so it refers to things in the
 * block of abi/stacks.h by offset: that of a struct stack_work, or of a struct trace within one.
 */
#pragma once

#include "abi/stacks.h"
#include "runtime/platform.h"

/* One BPF build serves both architectures. The verifier drops the other one's code as dead. */
#define MACHINE() ((enum unwind_machine)SETTING(machine))

#ifdef __bpf__

extern char link_stacks[], link_stack_ring[];

INLINE void *stack_at(u64 offset)
{
	return link_stacks + (offset & SETTING(stack_mask));
}

INLINE struct stack_memory *stack_memory(void)
{
	return (struct stack_memory *)link_stacks;
}

HELPER(67, long, bpf_get_stack, void *context, void *to, u32 size, u64 flags);
HELPER(131, void *, bpf_ringbuf_reserve, void *ring, u64 size, u64 flags);
HELPER(132, void, bpf_ringbuf_submit, void *record, u64 flags);
HELPER(133, void, bpf_ringbuf_discard, void *record, u64 flags);

/* Loads through a pointer whose BTF type the verifier knows. It needs no call; a fault gives 0. */
#define MEMBER(type, structure, offset) (*(type const *)((const char *)(structure) + (offset)))

INLINE u32 code_of(struct unwind *unwind)
{
	if (unwind->code == UNWIND_CODE_UNREAD) {
		unwind->code = 0;
		bpf_probe_read_user(&unwind->code, sizeof(u32), (const void *)unwind->pc);
	}
	return unwind->code;
}

#else

INLINE void *stack_at(u64 offset)
{
	return current_runtime->stacks.memory + offset;
}

INLINE struct stack_memory *stack_memory(void)
{
	return stack_at(0);
}

#endif

enum {
	/* A round of repeat() costs a call, so light work is done for several frames in each. */
	FRAMES_IN_ROUND = 8,
	SEARCH_ROUNDS = 22, /* of a binary search among symbols or ORC entries */
};

#define LAYOUT(field) SETTING(field)
#define HAS_MEMBER(field) (LAYOUT(field) != MEMBER_ABSENT)
#define WORK_FIELD(work, field) ((work) + offsetof(struct stack_work, field))

/* Each handler frame has a work area. The interpreter's comes after those of BPF handlers. */
INLINE u64 work_of(ref frame)
{
#ifdef __bpf__
	u64 index = (frame - SETTING(frames)) / SETTING(frame_size);
#else
	u64 index = SETTING(frame_mask) + 1;

	(void)frame;
#endif
	return stack_memory()->work + index * stack_memory()->work_size;
}

/* Whether this run of the handler has set @mark before. */
INLINE bool done_before(ref frame, u64 *mark)
{
	u64 sequence = ((const struct frame *)heap_at(frame))->sequence, old = *mark;

	*mark = sequence;
	return old == sequence;
}

/* 0 on a fault. */
INLINE u64 kernel_word(u64 address)
{
	u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

/*
 * Returns @find(@address) & @mask, through the cache @hints: every event asks about the same few
 * kernel addresses. The bits above @mask are a tag, which changes when a module comes or goes.
 */
INLINE u64 find_cached(u64 *hints, u64 mask, u64 (*find)(u64), u64 address)
{
	u64 hash = mix(READ_ONCE(stack_memory()->module_symbols), address), tag = hash & ~mask;
	u64 *kept = &hints[(hash >> 32) % STACK_HINT_SLOTS];
	u64 answer = READ_ONCE(*kept) ^ tag;

	if (answer > mask) {
		answer = find(address) & mask;
		WRITE_ONCE(*kept, tag | answer);
	}
	return answer;
}

enum {
	KERNEL_THREAD = 0x200000 /* PF_KTHREAD */
};

/* Readies rt_stack_past_trampoline() for a walk up the stack of @task. */
INLINE void find_return_probes(struct stack_work *work, u64 task)
{
	work->at = HAS_MEMBER(task_kretprobes) ? kernel_word(task + LAYOUT(task_kretprobes)) : 0;
	work->shadow = HAS_MEMBER(graph_users) ? kernel_word(task + LAYOUT(task_shadow)) : 0;
	work->shadow_top = work->shadow ? (u32)kernel_word(task + LAYOUT(task_shadow_top)) : 0;
}

INLINE struct trace_frame *trace_frame_at(u64 trace, u64 index)
{
	return stack_at(trace + TRACE_SIZE(index));
}

/* Only user space needs the time and the UID of a trace, so they are set only when it is sent. */
INLINE void stamp_trace(struct trace *trace)
{
	if (trace->time) {
		trace->uid = (u32)bpf_get_current_uid_gid();
		trace->time = bpf_ktime_get_ns();
	}
}

INLINE void begin_trace(u64 place, enum address_space space)
{
	struct trace *trace = stack_at(place);

	trace->id = trace->time = trace->count = trace->pid = trace->uid = 0;
	trace->ending = ENDING_WHOLE;
	if (space == SPACE_USER) {
		trace->pid = bpf_get_current_pid_tgid() >> 32;
		trace->time = 1;
	}
}

/* Adds to a short trace, unless it is full. */
INLINE void add_frame(u64 place, u64 address, u64 flags)
{
	struct trace *trace = stack_at(place);

	if (trace->count < SHORT_TRACE_LIMIT)
		*trace_frame_at(place, trace->count++) =
			(struct trace_frame){ .address = address, .flags = flags };
}

INLINE void count_cut(u64 ending)
{
	u64 *count = stack_at(offsetof(struct stack_memory, cuts) + ending * sizeof(u64));

	if (ending > ENDING_WHOLE)
		__sync_fetch_and_add(count, 1);
}

/* All ones if @a < @b, else 0. It keeps searches free of branches for the verifier to explore. */
INLINE u64 mask_if_below(u64 a, u64 b)
{
	s64 difference = (s64)(a - b);

	OPAQUE(difference);
	return difference >> 63;
}

/* The last of some SYMBOL_ROWS() whose first word is not above @address, or 0. */
INLINE u64 search_block_rows(u64 rows, u64 row_size, u64 address)
{
	u64 first = (u32)rows, count = rows >> 32;

	if (!count)
		return 0;
	for (int round = 0; round < SEARCH_ROUNDS; round++) {
		u64 middle = first + count / 2 * row_size;

		first += (middle - first) & ~mask_if_below(address, *(const u64 *)stack_at(middle));
		count -= count / 2;
	}
	return address >= *(const u64 *)stack_at(first) ? first : 0;
}
