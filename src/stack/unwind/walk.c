#include "stack/unwind/walk.h"

#include "stack/unwind/unwinder.h"

INLINE bool read_stack(struct unwind *unwind, u64 address, u64 *word)
{
	const struct unwind_source *source = (const void *)(uintptr_t)unwind->owner;

	return source->read(source->data, address, word);
}

INLINE u32 code_of(struct unwind *unwind)
{
	return unwind->code;
}

INLINE enum trace_ending find_region(struct unwind *unwind, u64 address, u64 index)
{
	const struct unwind_source *source = (const void *)(uintptr_t)unwind->owner;

	return source->find(source->data, address, &unwind->regions[index]);
}

INLINE enum trace_ending follow_generated(struct unwind *unwind)
{
	const struct unwind_source *source = (const void *)(uintptr_t)unwind->owner;

	return source->follow_generated ? source->follow_generated(source->generated_data) :
					  UNWIND_NOT_FOLLOWED;
}

INLINE const void *table_at(u64 table, u64 offset)
{
	return (const void *)(uintptr_t)(table + offset);
}

INLINE u32 *hint_for(u64 address UNUSED)
{
	static u32 last;

	return &last;
}

void unwind_begin(struct unwind *unwind, enum unwind_machine machine, const u64 *registers, u64 pc)
{
	u64 count = machine == UNWIND_X86_64 ? 16 : 32;

	*unwind = (struct unwind){
		.pc = pc,
		.flags = TRACE_EXACT,
		.known = (1ULL << count) - 1,
		.floor = registers[BY_MACHINE(SP)],
		.address_mask = UINT64_MAX,
		.limit = TRACE_FRAME_LIMIT,
		.vm_limit = TRACE_FRAME_LIMIT,
	};
	memcpy(unwind->registers, registers, count * sizeof(u64));
}

void unwind_finish(struct unwind *unwind, enum unwind_machine machine,
		   const struct unwind_source *source)
{
	unwind->owner = (uintptr_t)source;

	/* Regions that BPF code found have offsets in the block as their tables, not pointers. */
	memset(unwind->regions, 0, sizeof(unwind->regions));
	unwind->trace.count -= unwind->trace.ending == ENDING_NO_TABLE;
	do
		unwind->trace.ending = unwind_step(unwind, machine);
	while (unwind->trace.ending == ENDING_NOT_YET);
}

const struct unwind_rule *unwind_rule_at(const struct unwind_table *table, u64 offset)
{
	return find_rule((uintptr_t)table, offset, hint_for(offset));
}
