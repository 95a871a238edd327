/*
 * The unwinder of user stacks. It is compiled as BPF to run on live memory, and natively to finish
 * from a copy. Whoever includes it defines the functions declared first.
 *
 * It records a frame only when that is known to be code, and otherwise ends the trace with a
 * reason. Saved registers are not read until a rule needs them, so most frames cost one read.
 */
#pragma once

#include "abi/unwind.h"
#include "runtime/platform.h"

INLINE bool read_stack(struct unwind *unwind, u64 address, u64 *word);

/* Returns .code. The BPF build reads it from the process on first use. */
INLINE u32 code_of(struct unwind *unwind);

/* Fills .regions[@index] with the mapping of @address. Returns why not, or ENDING_NOT_YET. */
INLINE enum trace_ending find_region(struct unwind *unwind, u64 address, u64 index);
INLINE const void *table_at(u64 table, u64 offset);

/* Where to keep the hint of find_rule() for an address. Others may share the place. */
INLINE u32 *hint_for(u64 address);

/*
 * Records the frames at an address that is in no file, and moves to their caller, if a virtual
 * machine knows that code. Returns as unwind_step() does, or UNWIND_NOT_FOLLOWED.
 */
INLINE enum trace_ending follow_generated(struct unwind *unwind);

#define BY_MACHINE(name) (machine == UNWIND_X86_64 ? UNWIND_X86_##name : UNWIND_ARM_##name)

INLINE u32 table_word(u64 table, u64 offset, u64 index)
{
	return *(const u32 *)table_at(table, offset + index * sizeof(u32));
}

INLINE s64 row_start(u64 table, const struct unwind_table *header, u64 row)
{
	return table_word(table, header->rows, row) >> UNWIND_PAGE_BITS;
}

/* The last of @count rows from @row that starts at or before @offset. */
INLINE u64 search_rows(u64 table, const struct unwind_table *header, u64 row, u64 count, s64 offset)
{
	/* The search has no branches, of which the verifier would try every combination. */
	for (int round = 0; round < UNWIND_PAGE_BITS; round++) {
		u64 half = count / 2;
		s64 beyond = offset - row_start(table, header, row + half);

		OPAQUE(beyond);
		row += half & ~(beyond >> 63);
		count -= half;
	}
	return row;
}

/* The rule for a file offset, or NULL. *@hint is a row to try first, and becomes the right one. */
INLINE const struct unwind_rule *find_rule(u64 table, u64 offset, u32 *hint)
{
	const struct unwind_table *header = table_at(table, 0);
	u64 page = offset >> UNWIND_PAGE_BITS;

	if (!table || page >= header->page_count)
		return NULL;

	u64 first = table_word(table, sizeof(*header), page);
	u64 end = table_word(table, sizeof(*header), page + 1);
	u64 row = READ_ONCE(*hint);
	s64 in_page = (s64)(offset & UNWIND_PAGE_MASK);

	if (row - first >= end - first || row_start(table, header, row) > in_page ||
	    (row + 1 < end && row_start(table, header, row + 1) <= in_page)) {
		row = search_rows(table, header, first, end - first, in_page);
		WRITE_ONCE(*hint, row);
	}

	u64 index = table_word(table, header->rows, row) & UNWIND_PAGE_MASK;

	return table_at(table, header->rules + index * sizeof(struct unwind_rule));
}

/* Returns ENDING_NOT_YET, or why the register's value cannot be recovered. */
INLINE enum trace_ending get_register(struct unwind *unwind, u64 number, u64 *value)
{
	number %= UNWIND_REGISTERS;
	*value = unwind->registers[number];
	if (!(unwind->known >> number & 1))
		return ENDING_UNSUPPORTED;
	if (unwind->spilled >> number & 1 && !read_stack(unwind, *value, value))
		return ENDING_UNREADABLE;
	return ENDING_NOT_YET;
}

/* A register of the caller: its entry in .registers, and its bits of .known and .spilled. */
struct recovered {
	u64 entry;
	bool known, spilled;
};

INLINE struct recovered recover(struct unwind *unwind, const struct unwind_save *save, u64 number,
				u64 cfa)
{
	u64 base = 0;

	if (save->how == SAVED_AT_CFA)
		return (struct recovered){ cfa + save->offset, true, true };
	if (save->how == SAVED_NOWHERE)
		return (struct recovered){};
	if (save->how == SAVED_AT_REGISTER) {
		bool known = get_register(unwind, save->base, &base) == ENDING_NOT_YET;

		return (struct recovered){ base + save->offset, known, true };
	}
	if (save->how == SAVED_IN_REGISTER)
		number = save->base % UNWIND_REGISTERS;
	return (struct recovered){ unwind->registers[number], unwind->known >> number & 1,
				   unwind->spilled >> number & 1 };
}

INLINE void set_register(struct unwind *unwind, u64 number, struct recovered value)
{
	unwind->registers[number] = value.entry;
	unwind->known |= (u64)value.known << number;
	unwind->spilled |= (u64)value.spilled << number;
}

INLINE void forget_registers(struct unwind *unwind)
{
	unwind->known = unwind->spilled = 0;
}

/* Moves on to the caller at @address, whose stack pointer is at least @floor. */
INLINE enum trace_ending return_to(struct unwind *unwind, u64 address, u64 floor, u64 flags)
{
	unwind->pc = address & unwind->address_mask;
	unwind->floor = floor;
	unwind->flags = flags;
	unwind->code = 0;
	return unwind->pc || flags & TRACE_EXACT ? ENDING_NOT_YET : ENDING_WHOLE;
}

INLINE enum trace_ending find_cfa(struct unwind *unwind, enum unwind_machine machine,
				  const struct unwind_rule *rule, u64 *cfa)
{
	u64 base = rule->base;
	s64 offset = rule->offset;

	/* An aarch64 frame record does not give the stack pointer, but the next rule does. */
	if (machine == UNWIND_AARCH64 && !(unwind->known >> UNWIND_ARM_SP & 1) &&
	    base == UNWIND_ARM_SP && rule->frame_pointer.how == SAVED_AT_CFA) {
		base = UNWIND_ARM_FP;
		offset = -(s64)rule->frame_pointer.offset;
	}

	enum trace_ending ending = get_register(unwind, base, cfa);

	if (ending)
		return ending;
	*cfa += offset;
	if (rule->kind == UNWIND_INDIRECT && !read_stack(unwind, *cfa, cfa))
		return ENDING_UNREADABLE;
	*cfa += rule->addend;
	return ENDING_NOT_YET;
}

INLINE enum trace_ending follow_rule(struct unwind *unwind, enum unwind_machine machine,
				     const struct unwind_rule *rule)
{
	u64 cfa;
	enum trace_ending ending = find_cfa(unwind, machine, rule, &cfa);

	if (ending)
		return ending;

	struct recovered address = recover(unwind, &rule->return_address, BY_MACHINE(RETURN), cfa);

	if (!address.known)
		return ENDING_UNSUPPORTED;
	if (address.spilled && !read_stack(unwind, address.entry, &address.entry))
		return ENDING_UNREADABLE;

	struct recovered frame = recover(unwind, &rule->frame_pointer, BY_MACHINE(FP), cfa);
	struct recovered base = recover(unwind, &rule->base_pointer, BY_MACHINE(BASE), cfa);

	forget_registers(unwind);
	set_register(unwind, BY_MACHINE(FP), frame);
	set_register(unwind, BY_MACHINE(BASE), base);
	set_register(unwind, BY_MACHINE(SP), (struct recovered){ cfa, true, false });
	return return_to(unwind, address.entry, cfa, 0);
}

/* The layouts of struct rt_sigframe are part of the kernel's ABI. */
enum {
	X86_SIGNAL_REGISTERS = 40,
	ARM_SIGNAL_REGISTERS = 312,
};

/* Hex digit N is the index in x86-64's struct sigcontext of DWARF register N. */
#define X86_SIGNAL_ORDER 0x76543210fa89becdULL

INLINE enum trace_ending follow_signal(struct unwind *unwind, enum unwind_machine machine)
{
	u64 count = machine == UNWIND_X86_64 ? 16 : 32;
	u64 saved, pc, sp;

	if (get_register(unwind, BY_MACHINE(SP), &saved))
		return ENDING_UNSUPPORTED;
	saved += machine == UNWIND_X86_64 ? X86_SIGNAL_REGISTERS : ARM_SIGNAL_REGISTERS;
	for (u64 i = 0; i < count; i++)
		unwind->registers[i] =
			saved + 8 * (machine == UNWIND_X86_64 ? X86_SIGNAL_ORDER >> 4 * i & 15 : i);
	unwind->known = unwind->spilled = (1ULL << count) - 1;
	if (!read_stack(unwind, saved + 8 * count, &pc) ||
	    get_register(unwind, BY_MACHINE(SP), &sp))
		return ENDING_UNREADABLE;
	return return_to(unwind, pc, sp, TRACE_EXACT);
}

/*
 * If @code belongs to a prologue or an epilogue, where there is no frame record, returns the number
 * of words on the stack up to and including the return address. Otherwise returns -1.
 */
INLINE s64 words_before_frame(enum unwind_machine machine, u32 code)
{
	if (machine == UNWIND_X86_64) {
		/* endbr64, push %rbp, ret; then mov %rsp, %rbp in either encoding */
		if (code == 0xfa1e0ff3 || (code & 0xff) == 0x55 || (code & 0xff) == 0xc3)
			return 1;
		return (code & 0xffffff) == 0xe58948 || (code & 0xffffff) == 0xec8b48 ? 2 : -1;
	}

	/* stp x29, x30, [sp, #-N]!, paciasp, bti c, autiasp, ret */
	if ((code & 0xffe07fff) == 0xa9a07bfd || code == 0xd503233f || code == 0xd503245f ||
	    code == 0xd50323bf || code == 0xd65f03c0)
		return 0;
	return -1;
}

INLINE enum trace_ending follow_frame_pointer(struct unwind *unwind, enum unwind_machine machine)
{
	s64 words = words_before_frame(machine, code_of(unwind));
	u64 sp = unwind->floor, record, address;

	if (words >= 0) {
		address = unwind->registers[UNWIND_ARM_RETURN];
		sp += 8 * words;
		if (machine == UNWIND_X86_64 && !read_stack(unwind, sp - 8, &address))
			return ENDING_UNREADABLE;
		unwind->known &= 1ULL << BY_MACHINE(FP) | 1ULL << BY_MACHINE(BASE);
		set_register(unwind, BY_MACHINE(SP), (struct recovered){ sp, true, false });
		return return_to(unwind, address, sp, TRACE_GUESSED);
	}
	if (get_register(unwind, BY_MACHINE(FP), &record))
		return ENDING_NO_DATA;
	if (!record && unwind->flags & TRACE_GUESSED)
		return ENDING_WHOLE;
	if (record % 8 || record < sp || !read_stack(unwind, record + 8, &address))
		return ENDING_NO_DATA;
	forget_registers(unwind);
	set_register(unwind, BY_MACHINE(FP), (struct recovered){ record, true, true });
	set_register(unwind, BY_MACHINE(SP),
		     (struct recovered){ record + 16, machine == UNWIND_X86_64, false });
	return return_to(unwind, address, record + 16, TRACE_GUESSED) ? ENDING_NO_DATA :
									ENDING_NOT_YET;
}

/* Replaces the trampoline's address by the one that the return probe will return to. */
INLINE void skip_trampoline(struct unwind *unwind, enum unwind_machine machine)
{
	u64 entered = unwind->floor - (machine == UNWIND_X86_64 ? 8 : 0);

	/* Those below the frame were left by longjmp(), or belong to frames already passed. */
	for (u64 i = 0; i < UNWIND_PENDING_LIMIT && i < unwind->pending_count; i++) {
		if (unwind->pending[i].stack >= entered) {
			unwind->pc = unwind->pending[i].address & unwind->address_mask;
			unwind->flags &= ~(u64)TRACE_EXACT;
			unwind->code = 0;
			return;
		}
	}
}

/* Adds a frame at the current address. @region may be NULL. */
INLINE void record_frame(struct unwind *unwind, const struct unwind_region *region)
{
	u64 index = unwind->trace.count++;

	OPAQUE(index);
	unwind->stack_pointers[index % TRACE_FRAME_LIMIT] = unwind->floor;
	unwind->trace.frames[index % TRACE_FRAME_LIMIT] = (struct trace_frame){
		.address = unwind->pc,
		.offset = region ? unwind->pc - region->start + region->offset : 0,
		.object = region ? region->object : 0,
		.flags = unwind->flags,
	};
}

/* The index in .regions of the one that contains @address; or, negated, why there is none. */
INLINE s64 region_of(struct unwind *unwind, u64 address)
{
	for (s64 i = 0; i < UNWIND_REGIONS; i++)
		if (address - unwind->regions[i].start <
		    unwind->regions[i].end - unwind->regions[i].start)
			return i;

	u64 index = unwind->next_region++ % UNWIND_REGIONS;
	enum trace_ending ending = find_region(unwind, address, index);

	if (!ending)
		return (s64)index;
	unwind->regions[index].end = unwind->regions[index].start;
	return -(s64)ending;
}

/* Records one frame and moves to its caller. Returns ENDING_NOT_YET until the trace ends. */
INLINE enum trace_ending unwind_step(struct unwind *unwind, enum unwind_machine machine)
{
	if (unwind->trace.count >= unwind->limit)
		return ENDING_TOO_DEEP;
	if (unwind->pc == unwind->trampoline)
		skip_trampoline(unwind, machine);

	/* A call may be the last instruction of its function, so the call is what is looked up. */
	u64 address = unwind->pc - !(unwind->flags & TRACE_EXACT);
	s64 index = region_of(unwind, address);

	/* After a call through a null pointer, the stack is as at a function's entry. */
	if (!unwind->pc) {
		record_frame(unwind, NULL);
		unwind->code = machine == UNWIND_X86_64 ? 0xfa1e0ff3 : 0xd503245f;
		return follow_frame_pointer(unwind, machine);
	}
	if (index < 0) {
		if (index == -ENDING_NOT_CODE && unwind->flags & TRACE_GUESSED)
			return ENDING_NO_DATA;
		if (index != -ENDING_NOT_CODE || unwind->flags & TRACE_EXACT)
			record_frame(unwind, NULL);
		return (enum trace_ending)(-index);
	}
	OPAQUE(index);

	const struct unwind_region *region = &unwind->regions[(u64)index % UNWIND_REGIONS];

	if (region->vm_layout) {
		unwind->vm_layout = region->vm_layout;
		unwind->vm_start = region->start - region->offset;
		unwind->limit = unwind->vm_limit;
	}
	if (!region->object) {
		enum trace_ending ending = follow_generated(unwind);

		if (ending == ENDING_NO_TABLE)
			record_frame(unwind, region);
		if (ending != UNWIND_NOT_FOLLOWED)
			return ending;
	}

	const struct unwind_rule *rule = find_rule(
		region->table, address - region->start + region->offset, hint_for(address));
	u64 kind = rule ? rule->kind : UNWIND_NONE;

	if (kind == UNWIND_SIGNAL)
		unwind->flags |= TRACE_EXACT;
	record_frame(unwind, region);
	if (kind == UNWIND_SWITCHED)
		unwind->floor = unwind->code = 0;
	if (kind == UNWIND_NONE || kind == UNWIND_SWITCHED)
		return follow_frame_pointer(unwind, machine);
	if (kind == UNWIND_DIRECT || kind == UNWIND_INDIRECT)
		return follow_rule(unwind, machine, rule);
	if (kind == UNWIND_SIGNAL)
		return follow_signal(unwind, machine);
	return kind == UNWIND_OUTERMOST ? ENDING_WHOLE : ENDING_UNSUPPORTED;
}
