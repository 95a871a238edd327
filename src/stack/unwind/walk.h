/* The unwinder of stack/unwind/unwinder.h, run in user space. */
#pragma once

#include "abi/unwind.h"

struct unwind_source {
	bool (*read)(void *data, u64 address, u64 *word);

	/*
	 * Fills @region, whose .table is the address of a struct unwind_table. Returns
	 * ENDING_NOT_YET, or else why it cannot.
	 */
	enum trace_ending (*find)(void *data, u64 address, struct unwind_region *region);
	void *data;

	/* For stack/vm/walk.h; or NULL. See follow_generated() in unwinder.h. */
	enum trace_ending (*follow_generated)(void *generated_data);
	void *generated_data;
};

/*
 * Starts at a thread's innermost frame. @registers are the 16 or 32 that DWARF numbers first. If
 * return addresses are signed, set .address_mask afterwards.
 */
void unwind_begin(struct unwind *unwind, enum unwind_machine machine, const u64 *registers, u64 pc);

/* Runs until the trace has an ending. After ENDING_NO_TABLE, it retries the last frame. */
void unwind_finish(struct unwind *unwind, enum unwind_machine machine,
		   const struct unwind_source *source);

/* The rule that the unwinder finds in @table for a file offset, or NULL. */
const struct unwind_rule *unwind_rule_at(const struct unwind_table *table, u64 offset);
