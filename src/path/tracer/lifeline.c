#include "path/tracer/lifeline.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	/* Some caches of instructions are flushed only through an address with the same low bits.
	 */
	COLOURS = 64 << 10
};

/*
 * When the recorder dies, the kernel walks this list. An entry lies in a private page just after
 * its memory, where no process can reach it.
 */
static struct robust_list_head robust = { .list = { &robust.list },
					  .futex_offset = -LIFELINE_PAGE };

void *lifeline_map(int fd, size_t size, u64 address)
{
	const int access = PROT_READ | PROT_WRITE;
	size_t whole = size + LIFELINE_PAGE;
	u8 *room = mmap(NULL, whole + COLOURS, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
			-1, 0);
	size_t before = (address - (uintptr_t)room) % COLOURS;
	struct robust_list *entry;
	u8 *memory;

	if (room == MAP_FAILED)
		return NULL;
	memory = room + before;
	if (before)
		munmap(room, before);
	munmap(memory + whole, COLOURS - before);
	if (mmap(memory, size, access, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
		munmap(memory, whole);
		return NULL;
	}
	*(u32 *)(memory + size - LIFELINE_PAGE) = gettid();
	entry = (struct robust_list *)(memory + size);
	entry->next = robust.list.next;
	robust.list.next = entry;
	syscall(SYS_set_robust_list, &robust, sizeof(robust));
	return memory;
}

void lifeline_unmap(void *memory, size_t size)
{
	struct robust_list *entry = (struct robust_list *)((u8 *)memory + size);
	struct robust_list *before = &robust.list;

	while (before->next != entry)
		before = before->next;
	before->next = entry->next;
	*(u32 *)((u8 *)entry - LIFELINE_PAGE) = FUTEX_OWNER_DIED;
	munmap(memory, size + LIFELINE_PAGE);
}
