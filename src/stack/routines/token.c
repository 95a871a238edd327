/* Sends traces to spile, and writes the tokens that stand for them. */
#include "runtime/string.h"
#include "stack/routines/routines.h"

#ifdef __bpf__

enum {
	RING_AVAILABLE_DATA = 0,
	RING_WHOLE_SIZE = 1,
	RING_NO_WAKEUP = 1,
	RING_FORCE_WAKEUP = 2,
	WAKE_INTERVAL_NS = 1000 * 1000,
	MISS_INTERVAL_BITS = 22, /* a process reports a miss once in 4 ms */
};

/* Waking spile fires scheduler probes, which may send again, so it is done at a bounded rate. */
INLINE u64 wake_flag(bool is_urgent)
{
	struct stack_memory *memory = stack_memory();

	if (!is_urgent &&
	    bpf_ringbuf_query(link_stack_ring, RING_AVAILABLE_DATA) < STACK_RING_SIZE / 4)
		return RING_NO_WAKEUP;

	u64 now = bpf_ktime_get_ns();

	if (now - memory->last_wake < WAKE_INTERVAL_NS)
		return RING_NO_WAKEUP;
	memory->last_wake = now;
	return RING_FORCE_WAKEUP;
}

/* Sends the first @count frames as a trace of their own. */
ROUTINE rt_stack_send(u64 place, u64 word, u64 count, u64 is_urgent)
{
	struct trace *trace = stack_at(place);
	u64 size = TRACE_SIZE(count), whole_count = trace->count, ending = trace->ending;
	u64 flag = wake_flag(is_urgent);

	stamp_trace(trace);
	trace->id = word;
	trace->count = count;
	if (count < whole_count)
		trace->ending = ENDING_WHOLE;
	OPAQUE(size);

	bool sent =
		size <= sizeof(*trace) && !bpf_ringbuf_output(link_stack_ring, trace, size, flag);

	trace->id = 0;
	trace->count = whole_count;
	trace->ending = ending;
	return sent;
}

/* Sends the trace unless it was sent before. Returns false if the ring had no room. */
INLINE bool send_once(u64 place, u64 word, u64 count, bool is_urgent)
{
	u64 *seen = &stack_memory()->seen[word % STACK_SEEN_SLOTS];

	if (READ_ONCE(*seen) != word && !rt_stack_send(place, word, count, is_urgent))
		return false;
	WRITE_ONCE(*seen, word);
	return true;
}

ROUTINE rt_stack_report_miss(u64 place)
{
	const struct trace *trace = stack_at(place);
	u64 id = mix(trace->pid, bpf_ktime_get_ns() >> MISS_INTERVAL_BITS) & TRACE_ID_MASK;

	return send_once(place, (u64)RECORD_MISS << TRACE_ID_BITS | id, 0, true);
}

static long page_step(u64 round UNUSED, const u64 *place)
{
	struct stack_work *work = stack_at(*place);

	if (work->at >= work->end)
		return REPEAT_STOP;

	struct stack_page *page = bpf_ringbuf_reserve(link_stack_ring, sizeof(*page), 0);

	if (!page)
		return REPEAT_STOP;
	page->word = (u64)RECORD_PAGE << TRACE_ID_BITS | work->hash;
	page->address = work->at;
	if (bpf_probe_read_user(page->bytes, sizeof(page->bytes), (const void *)work->at))
		bpf_ringbuf_discard(page, RING_NO_WAKEUP);
	else
		bpf_ringbuf_submit(page, RING_NO_WAKEUP);
	work->at += STACK_PAGE_SIZE;
	return REPEAT_CONTINUE;
}

/*
 * Sends a copy of the rest of the user stack, for user space to finish unwinding. Returns the
 * trace's id, or 0 if the ring is three quarters full: the remainder is kept for plain traces.
 */
ROUTINE rt_stack_hand_over(u64 place, u64 limit)
{
	struct stack_work *work = stack_at(place);

	if (bpf_ringbuf_query(link_stack_ring, RING_AVAILABLE_DATA) >
	    bpf_ringbuf_query(link_stack_ring, RING_WHOLE_SIZE) / 4 * 3)
		return 0;

	u64 id = (mix(SETTING(seed), __sync_fetch_and_add(&stack_memory()->copies, 1)) | 1) &
		 TRACE_ID_MASK;

	work->hash = id;
	work->at = (work->user.floor - STACK_RED_ZONE) & -(u64)STACK_PAGE_SIZE;
	work->end = rt_stack_area_end(place, work->user.floor);
	repeat(STACK_COPY_LIMIT, page_step, place);
	code_of(&work->user);
	work->state_word = (u64)RECORD_STATE << TRACE_ID_BITS | id;
	work->user.limit = limit < work->user.limit ? limit : work->user.limit;
	work->user.vm_limit = limit < work->user.vm_limit ? limit : work->user.vm_limit;
	if (bpf_ringbuf_output(link_stack_ring, &work->state_word,
			       sizeof(u64) + offsetof(struct unwind, regions), RING_NO_WAKEUP))
		return 0;
	return rt_stack_send(WORK_FIELD(place, user.trace), id, work->user.trace.count, true) ? id :
												0;
}

/* A form without addresses has one token in every process, wherever its files are mapped. */
static long hash_step(u64 round UNUSED, const u64 *place)
{
	struct stack_work *work = stack_at(*place);
	const struct trace *trace = stack_at(work->trace);
	u64 shows_addresses = work->form != FORM_SIMPLE ? ~0ULL : 0;

	for (int i = 0; i < FRAMES_IN_ROUND && work->at < work->end; i++) {
		const struct trace_frame *frame = trace_frame_at(work->trace, work->at++);
		u64 in_no_file = mask_if_below(frame->object, 1);
		u64 where = mix(trace->pid & in_no_file,
				frame->address & (in_no_file | shows_addresses));

		work->hash = mix(work->hash + where, *(const u64 *)&frame->offset);
	}
	return work->at >= work->end;
}

ROUTINE rt_stack_identify(u64 work_place, u64 place, u64 form, u64 count)
{
	struct stack_work *work = stack_at(work_place);
	const struct trace *trace = stack_at(place);
	u64 ending = count < trace->count ? ENDING_WHOLE : trace->ending;

	work->trace = place;
	work->form = form;
	work->hash = mix(SETTING(seed), ending << 1 | (trace->time != 0));
	work->at = 0;
	work->end = count;
	repeat(count, hash_step, work_place);

	u64 id = (work->hash & TRACE_ID_MASK) ?: 1;

	/* A name that only the process has must be read before that ends. */
	bool is_urgent =
		count && trace->time && (!trace_frame_at(place, 0)->object || work->vm.has_unnamed);

	if (send_once(place, id, count, is_urgent))
		return id;
	__sync_fetch_and_add(&stack_memory()->lost, 1);
	return TRACE_LOST;
}

ROUTINE rt_stack_token(ref frame, ref result, u64 place, u64 style, u64 limit)
{
	const struct trace *trace = stack_at(place);
	struct string *token = heap_at(result);
	u64 form = STYLE_FORM(style), id = trace->id;

	if (!id && trace->ending == ENDING_NO_TABLE && limit >= trace->count &&
	    STYLE_MODE(style) == MODE_TOKEN)
		id = rt_stack_hand_over(work_of(frame), limit);
	if (!id) {
		u64 count = rt_stack_count(frame, place, limit);

		begin_string(token, 0);
		token->text[0] = '\0';
		if (!count && form != FORM_FULL && form != FORM_BRIEF && form != FORM_LINES)
			return 0;
		id = rt_stack_identify(work_of(frame), place, form, count);
	}
	begin_string(token, TOKEN_LENGTH);
	token->text[0] = TOKEN_MARK;
	token->text[1] = (char)(TOKEN_ZERO + form);
	for (int i = 0; i < TOKEN_DIGITS; i++)
		token->text[2 + i] = (char)(TOKEN_ZERO + (id >> 6 * i & 63));
	token->text[TOKEN_LENGTH] = '\0';
	return 0;
}

#else

ROUTINE rt_stack_token(ref frame UNUSED, ref result, u64 place, u64 style, u64 limit)
{
	stamp_trace(stack_at(place));
	current_runtime->stacks.format(current_runtime->stacks.data, stack_at(place), style, limit,
				       result);
	return 0;
}

#endif
