#include "stack/trace/live.h"

#include <sys/uio.h>

#include "arch/registers.h"
#include "stack/vm/walk.h"
#include "sys/maps.h"

static bool find_mapping(struct live_thread *thread, u64 address, struct tracked_region *region)
{
	struct tracker *tracker = thread->files->tracker;

	if (tracker_find(tracker, thread->pid, UINT64_MAX, address, region))
		return true;
	if (!thread->has_rescanned)
		tracker_rescan(tracker, thread->pid);
	thread->has_rescanned = true;
	return tracker_find(tracker, thread->pid, UINT64_MAX, address, region);
}

/* Most of .bss is anonymous memory, which follows the file's last mapping. */
static void locate_data(const struct live_thread *thread, struct trace_frame *frame)
{
	struct maps_entry entry = {}, before = {};
	AUTO_TEXT struct text maps = {};
	struct stat status;

	maps_read(thread->tid, &maps, IGNORE_ERROR);
	for (char *rest = maps.bytes; entry.end <= frame->address;) {
		before = entry;
		if (!rest || !maps_next(&rest, &entry) || entry.start > frame->address)
			return;
	}

	const struct maps_entry *own = !entry.inode && before.end == entry.start ? &before : &entry;
	AUTO_CLOSE int handle = own->inode ? maps_open(thread->tid, own, &status) : -1;
	struct mapped_file *file =
		handle < 0 ? NULL : mapped_open(&thread->files->mapped, handle, own->path, 0);
	u64 offset = frame->address - own->start + own->offset;

	if (file && file->object && (own == &entry || offset < file->data_end)) {
		frame->object = file->number;
		frame->offset = offset;
	}
}

void live_locate(struct live_thread *thread, struct trace_frame *frame)
{
	struct tracked_region region;

	if (!find_mapping(thread, frame->address, &region)) {
		locate_data(thread, frame);
	} else if (region.file) {
		frame->object = region.file->number;
		frame->offset = frame->address - region.start + region.offset;
	}
}

static enum trace_ending find_region(void *data, u64 address, struct unwind_region *found)
{
	struct live_thread *thread = data;
	struct tracked_region region;

	return find_mapping(thread, address, &region) ?
		       stack_files_describe(thread->files, &region, found) :
		       ENDING_NOT_CODE;
}

static bool read_bytes(const struct live_thread *thread, void *to, u64 address, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };

	return process_vm_readv(thread->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool read_word(void *data, u64 address, u64 *word)
{
	struct live_thread *thread = data;
	u64 offset = address % STACK_PAGE_SIZE, page = address - offset;

	if (offset > STACK_PAGE_SIZE - sizeof(*word))
		return read_bytes(thread, word, address, sizeof(*word));
	if (thread->page_address != page + 1)
		thread->page_address =
			read_bytes(thread, thread->page, page, STACK_PAGE_SIZE) ? page + 1 : 0;
	memcpy(word, thread->page + offset, sizeof(*word));
	return thread->page_address;
}

void live_begin(const struct live_thread *thread, struct unwind *unwind, const u64 *saved)
{
	const struct machine *machine = machine_host();
	const struct stack_memory *memory = thread->files->block->memory;
	u64 registers[UNWIND_REGISTERS + 1] = {};

	for (unsigned i = 0; i < machine->general_count; i++)
		registers[i] = saved[machine->registers[i].offset / sizeof(u64)];
	unwind_begin(unwind, UNWIND_HOST, registers, registers[machine->pc]);
	unwind->trace.time = monotonic_ns();
	unwind->trace.pid = thread->pid;
	unwind->address_mask = machine_address_mask();
	unwind->limit = memory->frame_limit;
	unwind->vm_limit = memory->vm_frame_limit;
}

void live_finish(struct live_thread *thread, struct unwind *unwind, u64 thread_pointer)
{
	struct stack_memory *memory = thread->files->block->memory;
	const struct unwind_source source = { read_word, find_region, .data = thread };

	if (!thread->files->vms) {
		unwind_finish(unwind, UNWIND_HOST, &source);
		return;
	}
	vms_catch_up(thread->files->vms);
	if (!vm_unwind_finish(unwind, &source, &(struct vm_thread){ memory, true, thread_pointer }))
		__sync_fetch_and_add(&memory->vm_missed, 1);
}
