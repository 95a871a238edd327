#include "path/hardware/aux.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
	RECORD_PAGES = 8,
	LEAST_TRACE_PAGES = 16,
};

struct aux_record {
	struct perf_event_header header;
	u64 offset, size, flags;
};

/* Both are mapped writable, so that the kernel stops at the tails rather than overwriting. */
bool aux_map(struct aux_ring *ring, int event, size_t size, struct error *error)
{
	size_t page_size = getpagesize(), records_size = (1 + RECORD_PAGES) * page_size;
	int protection = PROT_READ | PROT_WRITE;
	struct perf_event_mmap_page *page =
		mmap(NULL, records_size, protection, MAP_SHARED, event, 0);

	for (; page != MAP_FAILED && size >= LEAST_TRACE_PAGES * page_size; size /= 2) {
		page->aux_offset = records_size;
		page->aux_size = size;
		*ring = (struct aux_ring){ page, mmap(NULL, size, protection, MAP_SHARED, event,
						      records_size) };
		if (ring->trace != MAP_FAILED)
			return true;
	}
	error_set(error, errno, "cannot map a buffer for the trace");
	if (error->code == EPERM)
		error_append(error, "\nRaise kernel.perf_event_mlock_kb, or `ulimit -l`.");
	if (page != MAP_FAILED)
		munmap(page, records_size);
	*ring = (struct aux_ring){};
	return false;
}

void aux_unmap(struct aux_ring *ring)
{
	if (!ring->page)
		return;
	munmap((void *)ring->trace, ring->page->aux_size);
	munmap(ring->page, ring->page->aux_offset);
	*ring = (struct aux_ring){};
}

u64 aux_backlog(const struct aux_ring *ring)
{
	return __atomic_load_n(&ring->page->aux_head, __ATOMIC_RELAXED) - ring->page->aux_tail;
}

/* Positions only grow, and a ring's size is a power of two. */
static void copy_out(void *to, const u8 *ring, u64 ring_size, u64 position, size_t size)
{
	size_t start = position & (ring_size - 1), first = MIN(size, ring_size - start);

	memcpy(mempcpy(to, ring + start, first), ring, size - first);
}

/* Between two pieces there may be padding, which for BTS is not a whole number of records. */
static enum aux_state take_piece(struct aux_ring *ring, const struct aux_record *record,
				 struct text *out)
{
	struct perf_event_mmap_page *page = ring->page;

	if (record->size > page->aux_size)
		return AUX_CUT;
	copy_out(text_extend(out, record->size), ring->trace, page->aux_size, record->offset,
		 record->size);
	return record->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL) ? AUX_CUT :
										   AUX_DRAINED;
}

enum aux_state aux_drain(struct aux_ring *ring, struct text *out)
{
	struct perf_event_mmap_page *page = ring->page;
	const u8 *records = (const u8 *)page + page->data_offset;
	u64 trace_head = __atomic_load_n(&page->aux_head, __ATOMIC_ACQUIRE);
	u64 head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
	u64 trace_tail = page->aux_tail;
	enum aux_state state = AUX_DRAINED;

	/* With no room at all, the kernel disables the event and writes no record to say so. */
	bool was_full = trace_head - trace_tail >= page->aux_size - 1;

	while (state == AUX_DRAINED && tail < head) {
		struct aux_record record = {};

		copy_out(&record, records, page->data_size, tail, MIN(sizeof(record), head - tail));
		tail = record.header.size ? tail + record.header.size : head;
		if (record.header.type == PERF_RECORD_LOST)
			state = AUX_CUT;
		if (record.header.type == PERF_RECORD_AUX) {
			state = take_piece(ring, &record, out);
			trace_tail = MAX(trace_tail, record.offset + record.size);
		}
	}

	/* The same goes for a full ring of records, until there is room to report the loss. */
	if (state == AUX_DRAINED &&
	    (was_full || head - page->data_tail + sizeof(struct aux_record) >= page->data_size))
		state = AUX_CUT;
	if (tail == head)
		trace_tail = MAX(trace_tail, trace_head);
	__atomic_store_n(&page->aux_tail, trace_tail, __ATOMIC_RELEASE);
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
	return state;
}
