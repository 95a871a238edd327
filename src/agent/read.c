/*
 * Reads the program's memory. A plain load could fault, and once spile had died no one would catch
 * that. So the kernel makes the copy, except from the page that the stack pointer is in.
 */
#include <linux/errno.h>
#include <linux/uio.h>

#include "agent/agent.h"

enum {
	SMALLEST_PAGE = 4096,
};

static bool copy_in(void *to, u64 address, u64 size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };
	long copied = SYSTEM_CALL(process_vm_readv, READ_ONCE(agent_memory()->own_pid), &local, 1,
				  &remote, 1);

	/* The first thread may have exited, and the process's ID then names no memory. */
	if (copied < 0 && copied != -EFAULT) {
		long thread = SYSTEM_CALL(gettid);

		copied = SYSTEM_CALL(process_vm_readv, thread, &local, 1, &remote, 1);
	}
	return copied == (long)size;
}

/* A stack that is empty ends at the stack pointer, so the page is that of the byte below it. */
INLINE bool is_on_stack(const struct patch_hit *hit, u64 address, u64 size)
{
	u64 page = (hit->registers[AGENT_STACK_POINTER_WORD] - 1) & -(u64)SMALLEST_PAGE;

	return address - page <= SMALLEST_PAGE - size;
}

/* Members of one struct are often read together, so a call fetches those around the first too. */
static const char *through_window(const struct patch_hit *hit, u64 address)
{
	struct agent_slot *slot = slot_of(hit);
	u64 run = ((const struct frame *)heap_at(frame_of(hit)))->sequence;
	u64 start = address & -(u64)AGENT_WINDOW_SIZE;

	if (slot->window_run != run || slot->window_start != start) {
		slot->window_start = start;
		slot->window_run = copy_in(slot->window, start, AGENT_WINDOW_SIZE) ? run : 0;
	}
	return slot->window_run ? slot->window + (address - start) : NULL;
}

struct read_result agent_read(const struct patch_hit *hit, u64 address, u64 size)
{
	const char *bytes = (const char *)address;
	u64 value = 0;

	if (!is_on_stack(hit, address, size)) {
		if (address % AGENT_WINDOW_SIZE + size > AGENT_WINDOW_SIZE)
			return copy_in(&value, address, size) ? (struct read_result){ value, 0 } :
								(struct read_result){ 0, true };
		bytes = through_window(hit, address);
		if (!bytes)
			return (struct read_result){ 0, true };
	}
	if (size == sizeof(u64))
		return (struct read_result){ load_word(bytes), 0 };
	if (size == sizeof(u32))
		__builtin_memcpy(&value, bytes, sizeof(u32));
	else if (size == sizeof(u16))
		__builtin_memcpy(&value, bytes, sizeof(u16));
	else
		value = (u8)*bytes;
	return (struct read_result){ value, 0 };
}

bool runtime_read(enum address_space space, void *to, u64 address, size_t size)
{
	if (space == SPACE_USER && copy_in(to, address, size))
		return true;
	clear_bytes(to, size);
	return false;
}
