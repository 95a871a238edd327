#include "path/translate/share.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	DATA_BYTES = LANDING_SLOTS * sizeof(u32) + PAGE_BYTES,
	SLOT_BYTES = sizeof(struct shared_thread),
};

/*
 * When the recorder dies, the kernel walks this list and marks the header of each share. An entry
 * lies in a private page just after its header, where no process can reach it.
 */
static struct robust_list_head robust = { .list = { &robust.list },
					  .futex_offset = HEADER_RECORDER - PAGE_BYTES };

static struct robust_list *robust_entry(const struct share *share)
{
	return (struct robust_list *)((u8 *)share->header + PAGE_BYTES);
}

static void promise_life(struct share *share)
{
	share->header->recorder = gettid();
	robust_entry(share)->next = robust.list.next;
	robust.list.next = robust_entry(share);
	syscall(SYS_set_robust_list, &robust, sizeof(robust));
}

static void withdraw_promise(struct share *share)
{
	struct robust_list *before = &robust.list;

	while (before->next != robust_entry(share))
		before = before->next;
	before->next = before->next->next;
	share->header->recorder = FUTEX_OWNER_DIED;
}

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

/* The file's name borrows the top of the thread's red zone. */
static s64 make_file(struct injection *injection)
{
	const struct space *space = injection->task->space;
	char name[8] = "spile", borrowed[sizeof(name)];
	u64 address = injection->registers.rsp - sizeof(name);
	s64 fd;

	if (!space_read(space, address, borrowed, sizeof(name)) ||
	    !space_write(space, address, name, sizeof(name)))
		return -EFAULT;
	fd = inject(injection, SYS_memfd_create, address, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	space_write(space, address, borrowed, sizeof(name));
	return fd;
}

static bool map_here(struct share *share, int tid, int remote_fd, struct error *error)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", tid, remote_fd);
	const int access = PROT_READ | PROT_WRITE;
	size_t size = fixed_size(share);
	u8 *memory;

	share->fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (share->fd < 0 || fcntl(share->fd, F_ADD_SEALS, F_SEAL_SHRINK) < 0 ||
	    ftruncate(share->fd, size) < 0)
		return fail_errno(error, "memory cannot be shared with it");
	memory = mmap(NULL, size + PAGE_BYTES, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
		      -1, 0);
	if (memory == MAP_FAILED)
		return fail_errno(error, "its code cache cannot be mapped");
	if (mmap(memory, size, access, MAP_SHARED | MAP_FIXED, share->fd, 0) == MAP_FAILED) {
		error_set(error, errno, "its code cache cannot be mapped");
		munmap(memory, size + PAGE_BYTES);
		return false;
	}
	share->code = memory;
	share->landings = (u32 *)(memory + share->code_size);
	share->header = (struct shared_header *)(memory + size - PAGE_BYTES);
	promise_life(share);
	return true;
}

/* It starts out executable, since some processes may not make memory so afterwards. */
static bool map_there(struct share *share, struct injection *injection, int fd, struct error *error)
{
	size_t size = fixed_size(share);
	s64 result = inject(injection, SYS_mmap, 0, size, PROT_READ | PROT_EXEC, MAP_SHARED, fd);

	if (result > 0) {
		share->address = result;
		share->header_address = result + size - PAGE_BYTES;
		inject(injection, SYS_madvise, share->address, size, MADV_DONTFORK);
		inject(injection, SYS_madvise, share->address, size, MADV_DONTDUMP);
		result = inject(injection, SYS_mprotect, share->address + share->code_size,
				DATA_BYTES, PROT_READ | PROT_WRITE);
	}
	return succeeded(result, "map a code cache", error);
}

bool share_create(struct share *share, struct task *task, u32 code_size, struct error *error)
{
	struct injection injection = inject_begin(task);
	s64 fd = make_file(&injection);
	bool is_made;

	*share = (struct share){ .fd = -1, .code_size = code_size };
	is_made = succeeded(fd, "make a file in memory", error) &&
		  map_here(share, task->tid, fd, error) && map_there(share, &injection, fd, error);
	if (fd >= 0)
		inject(&injection, SYS_close, fd);
	inject_end(&injection);
	return is_made;
}

static struct address_range fixed_range(const struct share *share)
{
	return (struct address_range){ share->address, share->address + fixed_size(share) };
}

static struct address_range slot_range(const struct share_slot *slot)
{
	return (struct address_range){ slot->address - PAGE_BYTES, slot->address + SLOT_BYTES };
}

void share_destroy(struct share *share, struct space *space)
{
	vec_for_each(slot, &share->slots) {
		munmap(slot->thread, SLOT_BYTES);
		vec_push(&space->leftovers, slot_range(slot));
	}
	if (share->address)
		vec_push(&space->leftovers, fixed_range(share));
	if (share->code) {
		withdraw_promise(share);
		munmap(share->code, fixed_size(share) + PAGE_BYTES);
	}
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
	injection = inject_begin(task);
	address = inject(&injection, SYS_mremap, last_page, 0, PAGE_BYTES + SLOT_BYTES,
			 MREMAP_MAYMOVE);
	inject_end(&injection);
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

bool share_overlaps(const struct share *share, struct address_range range)
{
	vec_for_each(slot, &share->slots)
		if (ranges_overlap(slot_range(slot), range))
			return true;
	return ranges_overlap(fixed_range(share), range);
}

void share_unmap_leftovers(struct task *task)
{
	struct injection injection;

	if (!task->space->leftovers.count)
		return;
	injection = inject_begin(task);
	vec_for_each(range, &task->space->leftovers)
		inject(&injection, SYS_munmap, range->start, range->end - range->start);
	inject_end(&injection);
	vec_free(&task->space->leftovers);
}

void share_cede_leftovers(struct space *space, struct address_range range)
{
	typeof(space->leftovers) kept = {};

	vec_for_each(old, &space->leftovers) {
		struct address_range below = { old->start, MIN(old->end, range.start) };
		struct address_range above = { MAX(old->start, range.end), old->end };

		if (below.start < below.end)
			vec_push(&kept, below);
		if (above.start < above.end)
			vec_push(&kept, above);
	}
	vec_free(&space->leftovers);
	space->leftovers = kept;
}
