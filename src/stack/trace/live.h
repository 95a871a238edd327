/* Unwinds a thread of a live process from user space. The thread must not run meanwhile. */
#pragma once

#include "stack/block/files.h"

struct live_thread {
	struct stack_files *files;
	int pid, tid;
	bool has_rescanned; /* its mappings, which is done once if an address is in none */
	u64 page_address;   /* of the last page that was read, plus one; or 0 */
	u8 page[STACK_PAGE_SIZE];
};

/* Fills in the file and the offset of a frame that may be of data too. That is slow. */
void live_locate(struct live_thread *thread, struct trace_frame *frame);

/* Starts @unwind from registers that are laid out as a struct pt_regs. */
void live_begin(const struct live_thread *thread, struct unwind *unwind, const u64 *saved);

/* Finishes it, with the frames of Python and Java. */
void live_finish(struct live_thread *thread, struct unwind *unwind, u64 thread_pointer);
