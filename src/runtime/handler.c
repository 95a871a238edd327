/* What one run of a handler needs: its frame, its lock and its errors. */
#include "abi/format.h"
#include "abi/table.h"
#include "runtime/platform.h"

enum {
	/* Each CPU starts its search this far from the next, so they share no cache lines. */
	FRAMES_PER_CPU = 4,

	/* How long a handler waits for a lock. A holder is only ever slow when it was preempted. */
	LOCK_TIMEOUT_NS = 50 * 1000 * 1000,
	PREEMPTIBLE_TIMEOUT_NS = 2000 * 1000 * 1000,
};

INLINE ref frame_at(u64 index)
{
	return SETTING(frames) + (index & SETTING(frame_mask)) * SETTING(frame_size);
}

INLINE bool try_claim(ref place)
{
	struct frame *frame = heap_at(place);
	u64 sequence = READ_ONCE(frame->sequence) & ~1ULL;

	return __sync_val_compare_and_swap(&frame->sequence, sequence, sequence + 1) == sequence;
}

static long claim_step(u64 round, const u64 *start)
{
	round = (u32)round;
	return round > SETTING(frame_mask) || try_claim(frame_at(*start + round));
}

/* Makes all that the handler wrote visible before @place changes. */
INLINE void release(u64 *place, u64 value)
{
	if (SETTING(ordered_stores)) {
		__asm__ volatile("" ::: "memory");
		WRITE_ONCE(*place, value);
	} else {
		__atomic_exchange_n(place, value, __ATOMIC_SEQ_CST);
	}
}

/*
 * The state and the generation are read after the claim. So once spile has changed one, and has
 * seen each frame free or claimed again, no handler acts on the old value.
 */
ROUTINE rt_claim(u64 for_event)
{
	u64 index = (u64)bpf_get_smp_processor_id() * FRAMES_PER_CPU;

	if (!try_claim(frame_at(index))) {
		u64 tries = repeat(SETTING(frame_mask) + 2, claim_step, index);

		if (tries > SETTING(frame_mask) + 1) {
			count_loss(LOSS_FRAME, 1);
			return 0;
		}
		index += tries - 1;
	}

	ref place = frame_at(index);
	struct frame *frame = heap_at(place);

	if (for_event && READ_ONCE(heap_control()->state) != STATE_RUNNING) {
		release(&frame->sequence, frame->sequence + 1);
		return 0;
	}
	frame->self = place;
	frame->generation = READ_ONCE(heap_control()->generation);
	return place;
}

INLINE void report_failure(ref place, u64 position)
{
	struct control *control = heap_control();
	u64 earlier = __sync_fetch_and_add(&control->errors, 1);

	((struct frame *)heap_at(place))->failures++;
	if (earlier < SETTING(max_errors)) {
		u64 room = RECORD_STRING_SIZE(SETTING(string_size));

		*(u64 *)heap_at(rt_output_begin(place, FORMAT_OF_ERRORS, 1, room)) = position;
		rt_output_string(place, FRAME_MESSAGE(place));
	} else if (earlier == SETTING(max_errors)) {
		rt_string_copy(control->fatal_message, FRAME_MESSAGE(place));
		control->fatal_position = position;
		WRITE_ONCE(control->state, STATE_STOPPING);
	}
}

/* Output leaves before the lock does, so that it is in the order in which handlers ran. */
ROUTINE rt_finish(ref place)
{
	struct frame *frame = heap_at(place);

	if (frame->position && frame->position != POSITION_ABORT)
		report_failure(place, frame->position);
	if (frame->output_size)
		rt_output_flush(place);
	if (frame->lock)
		release(heap_at(frame->lock), 0);
	frame->resume = frame->actions = frame->depth = frame->lock = frame->position = 0;
	release(&frame->sequence, frame->sequence + 1);
	return 0;
}

struct waiter {
	ref lock;
	u64 owner, flags, deadline;
};

static long wait_step(u64 round UNUSED, const u64 *place)
{
	struct frame *frame = heap_at(*place);
	struct waiter *waiter = (struct waiter *)frame->scratch;
	u64 *lock = heap_at(waiter->lock);
	u64 owner = READ_ONCE(*lock);

	if (!owner && !__sync_val_compare_and_swap(lock, 0, waiter->owner)) {
		frame->lock = waiter->lock;
		return REPEAT_STOP;
	}

	/* A holder that this handler has interrupted cannot go on until this one ends. */
	if (owner == waiter->owner && !(waiter->flags & LOCK_PREEMPTIBLE))
		return REPEAT_STOP;
	return bpf_ktime_get_ns() > waiter->deadline;
}

/* A lock holds its owner's CPU, plus one. Handlers do not migrate. */
ROUTINE rt_lock(ref place, ref lock, u64 flags)
{
	struct frame *frame = heap_at(place);
	struct waiter *waiter = (struct waiter *)frame->scratch;

	if (frame->lock)
		return true;

	u64 owner = (u64)bpf_get_smp_processor_id() + 1;

	if (!__sync_val_compare_and_swap((u64 *)heap_at(lock), 0, owner)) {
		frame->lock = lock;
		return true;
	}
	waiter->lock = lock;
	waiter->owner = owner;
	waiter->flags = flags;
	waiter->deadline = bpf_ktime_get_ns() +
			   (flags & LOCK_PREEMPTIBLE ? PREEMPTIBLE_TIMEOUT_NS : LOCK_TIMEOUT_NS);
	repeat(REPEAT_LIMIT, wait_step, place);
	if (frame->lock)
		return true;
	if (flags & LOCK_RETRIED)
		WRITE_ONCE(heap_control()->retry, true);
	else
		count_loss(LOSS_LOCK, 1);
	return false;
}

ROUTINE rt_raise(ref place, ref message, u64 position)
{
	struct frame *frame = heap_at(place);

	frame->position = position;
	return rt_string_copy(FRAME_MESSAGE(place), message);
}

/* Formats the address itself: nearly every program needs this, and few need all of printf. */
ROUTINE rt_raise_fault(ref place, ref message, u64 position, u64 address)
{
	rt_raise(place, message, position);
	for (int shift = 60; shift >= 0; shift -= 4) {
		u64 digit = address >> shift & 15;

		rt_string_append_byte(FRAME_MESSAGE(place), '0' + digit + (digit + 6) / 16 * 39);
	}
	return 0;
}

ROUTINE rt_exit(void)
{
	WRITE_ONCE(heap_control()->state, STATE_STOPPING);
	return 0;
}
