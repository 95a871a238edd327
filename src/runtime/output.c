/*
 * Records of output (abi/format.h). They gather in the frame and leave together, so the lines of
 * handlers that run at once do not mix.
 */
#include "abi/format.h"
#include "runtime/platform.h"

#ifdef __bpf__

enum {
	RING_AVAILABLE_DATA = 0,
	RING_NO_WAKEUP = 1,
	RING_FORCE_WAKEUP = 2
};

extern char link_ring[];

/*
 * A wake-up from a scheduler probe would fire that probe again, and so feed on itself. spile polls
 * instead, and is woken only as the ring passes a quarter full.
 */
INLINE bool send(void *records, u64 size)
{
	u64 waiting = bpf_ringbuf_query(link_ring, RING_AVAILABLE_DATA);
	u64 quarter = SETTING(ring_size) / 4;
	bool wake = waiting / quarter != (waiting + size + 8) / quarter;

	OPAQUE(size);
	return size <= OUTPUT_SIZE_LIMIT &&
	       !bpf_ringbuf_output(link_ring, records, size,
				   wake ? RING_FORCE_WAKEUP : RING_NO_WAKEUP);
}

#else

INLINE bool send(void *records, u64 size)
{
	runtime_host.output(runtime_host.data, records, size);
	return true;
}

#endif

ROUTINE rt_output_flush(ref place)
{
	struct frame *frame = heap_at(place);

	if (!send(heap_at(place + SETTING(output_offset)), frame->output_size))
		count_loss(LOSS_RECORDS, frame->output_records);
	frame->output_size = frame->output_records = 0;
	return 0;
}

/* @string_room is the most that the record's strings can take. */
ROUTINE rt_output_begin(ref place, u64 format, u64 numbers, u64 string_room)
{
	struct frame *frame = heap_at(place);
	u64 size = (1 + numbers) * sizeof(u64);

	if (frame->output_size + size + string_room > SETTING(output_size))
		rt_output_flush(place);

	ref record = place + SETTING(output_offset) + frame->output_size;

	*(u64 *)heap_at(record) = format;
	frame->output_size += size;
	frame->output_records++;
	return record + sizeof(u64);
}

ROUTINE rt_output_string(ref place, ref text)
{
	struct frame *frame = heap_at(place);
	const struct string *string = heap_at(text);
	u64 size = RECORD_STRING_SIZE(string->length);

	copy_bytes(heap_at(place + SETTING(output_offset) + frame->output_size), string, size);
	frame->output_size += size;
	return 0;
}
