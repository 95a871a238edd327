#include "path/translate/share.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "path/tracer/lifeline.h"
#include "sys/recorder.h"

enum {
	DATA_BYTES = LANDING_SLOTS * sizeof(u32) + PAGE_BYTES,
	SLOT_BYTES = sizeof(struct shared_thread),
};

_Static_assert(PAGE_BYTES == LIFELINE_PAGE && HEADER_RECORDER == 0, "the header has the lifeline");

static bool succeeded(s64 result, const char *what, struct error *error)
{
	if (result < 0)
		error_set(error, -result, "it cannot %s", what);
	return result >= 0;
}

static size_t fixed_size(const struct share *share)
{
	return (size_t)share->code_size + DATA_BYTES;
}

static bool map_here(struct share *share, struct error *error)
{
	size_t size = fixed_size(share);

	share->code = lifeline_map(share->fd, size, share->address);
	if (!share->code)
		return fail_errno(error, "its code cache cannot be mapped");
	share->landings = (u32 *)(share->code + share->code_size);
	share->header = (struct shared_header *)(share->code + size - PAGE_BYTES);
	return true;
}

/* It starts out executable, since some processes may not make memory so afterwards. */
static bool map_there(struct share *share, struct injection *injection, struct error *error)
{
	size_t size = fixed_size(share);

	share->fd = inject_shared_memory(injection, RECORDER_CACHE_NAME, size,
					 PROT_READ | PROT_EXEC, &share->address, error);
	if (share->fd < 0)
		return false;
	share->header_address = share->address + size - PAGE_BYTES;
	inject(injection, SYS_madvise, share->address, size, MADV_DONTFORK);
	inject(injection, SYS_madvise, share->address, size, MADV_DONTDUMP);
	return succeeded(inject(injection, SYS_mprotect, share->address + share->code_size,
				DATA_BYTES, PROT_READ | PROT_WRITE),
			 "map a code cache", error);
}

bool share_create(struct share *share, struct task *task, u32 code_size, struct error *error)
{
	struct injection injection;
	bool is_mapped;

	*share = (struct share){ .code_size = code_size };
	task_begin_injection(task, &injection);
	is_mapped = map_there(share, &injection, error);
	task_end_injection(task, &injection);
	return is_mapped && map_here(share, error);
}

static struct range fixed_range(const struct share *share)
{
	return (struct range){ share->address, share->address + fixed_size(share) };
}

static struct range slot_range(const struct share_slot *slot)
{
	return (struct range){ slot->address - PAGE_BYTES, slot->address + SLOT_BYTES };
}

void share_destroy(struct share *share, struct ranges *leftovers)
{
	vec_for_each(slot, &share->slots) {
		munmap(slot->thread, SLOT_BYTES);
		vec_push(leftovers, slot_range(slot));
	}
	if (share->address)
		vec_push(leftovers, fixed_range(share));
	if (share->code)
		lifeline_unmap(share->code, fixed_size(share));
	close_descriptor(&share->fd);
	vec_free(&share->slots);
}

/*
 * The process no longer has the file open, and a new descriptor could upset its other threads. But
 * mremap() can copy the mapping of the file's last page, and let the copy reach further.
 */
static bool add_slot(struct share *share, struct task *task, struct error *error)
{
	u64 offset = fixed_size(share) + share->slots.count * SLOT_BYTES;
	u64 last_page = share->slots.count ? slot_range(vec_last(&share->slots)).end - PAGE_BYTES :
					     share->header_address;
	struct injection injection;
	void *thread = MAP_FAILED;
	s64 address;

	if (ftruncate(share->fd, offset + SLOT_BYTES) == 0)
		thread = mmap(NULL, SLOT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, share->fd,
			      offset);
	if (thread == MAP_FAILED)
		return fail_errno(error, "a thread's log cannot be mapped");
	task_begin_injection(task, &injection);
	address = inject(&injection, SYS_mremap, last_page, 0, PAGE_BYTES + SLOT_BYTES,
			 MREMAP_MAYMOVE);
	task_end_injection(task, &injection);
	if (!succeeded(address, "map a thread's log", error)) {
		munmap(thread, SLOT_BYTES);
		return false;
	}
	vec_push(&share->slots, (struct share_slot){ thread, address + PAGE_BYTES, false });
	return true;
}

int share_take_slot(struct share *share, struct task *task, struct error *error)
{
	size_t index = 0;

	while (index < share->slots.count && share->slots.items[index].is_taken)
		index++;
	if (index == share->slots.count && !add_slot(share, task, error))
		return -1;
	share->slots.items[index].is_taken = true;
	return index;
}

bool share_overlaps(const struct share *share, struct range range)
{
	vec_for_each(slot, &share->slots)
		if (ranges_overlap(slot_range(slot), range))
			return true;
	return ranges_overlap(fixed_range(share), range);
}

void leftovers_unmap(struct ranges *leftovers, struct task *task)
{
	struct injection injection;

	if (!leftovers->count)
		return;
	task_begin_injection(task, &injection);
	vec_for_each(range, leftovers)
		inject(&injection, SYS_munmap, range->start, range->end - range->start);
	task_end_injection(task, &injection);
	vec_free(leftovers);
}

void leftovers_remove(struct ranges *leftovers, struct range range)
{
	struct ranges kept = {};

	vec_for_each(old, leftovers) {
		struct range below = { old->start, MIN(old->end, range.start) };
		struct range above = { MAX(old->start, range.end), old->end };

		if (below.start < below.end)
			vec_push(&kept, below);
		if (above.start < above.end)
			vec_push(&kept, above);
	}
	vec_free(leftovers);
	*leftovers = kept;
}
