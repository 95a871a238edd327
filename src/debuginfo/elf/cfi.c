#include "debuginfo/elf/cfi.h"

#include <dwarf.h>

#include "base/map.h"

enum {
	REMEMBER_LIMIT = 16,
	COMMON_SIZE_LIMIT = 256, /* these instructions run for every entry, so they must be few */
	PLT_ENTRY_SIZE = 16,
	X86_SIGNAL_PC = 168, /* where a signal frame keeps the interrupted address */
};

/* A CIE. */
struct cfi_common {
	u64 code_factor, return_column;
	s64 data_factor;
	u8 encoding;
	bool has_augmentation, is_signal;
	const u8 *instructions;
	size_t size;
};

/* Reading past the end gives zeros and sets .failed. */
struct cursor {
	const u8 *at, *end;
	bool failed;
};

static struct cursor take(struct cursor *cursor, u64 size)
{
	struct cursor part = { cursor->at, cursor->at, true };

	if (size > (u64)(cursor->end - cursor->at)) {
		cursor->at = cursor->end;
		cursor->failed = true;
		return part;
	}
	cursor->at += size;
	return (struct cursor){ part.at, cursor->at, false };
}

static u64 read_fixed(struct cursor *cursor, size_t size)
{
	struct cursor part = take(cursor, size);
	u64 value = 0;

	if (!part.failed)
		memcpy(&value, part.at, size);
	return value;
}

static u8 read_byte(struct cursor *cursor)
{
	return read_fixed(cursor, 1);
}

static u64 read_leb(struct cursor *cursor, bool is_signed)
{
	u64 value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		u8 byte = read_byte(cursor);

		value |= (u64)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && byte & 0x40 && shift < 57 ? value | ~0ULL << (shift + 7) :
								value;
	}
	cursor->failed = true;
	return 0;
}

static u64 read_unsigned(struct cursor *cursor)
{
	return read_leb(cursor, false);
}

static u64 read_signed(struct cursor *cursor)
{
	return read_leb(cursor, true);
}

static u64 read_encoded(struct cursor *cursor, u8 encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return read_fixed(cursor, 8);
	case DW_EH_PE_udata4:
		return read_fixed(cursor, 4);
	case DW_EH_PE_sdata4:
		return (s32)read_fixed(cursor, 4);
	case DW_EH_PE_udata2:
		return read_fixed(cursor, 2);
	case DW_EH_PE_sdata2:
		return (s16)read_fixed(cursor, 2);
	case DW_EH_PE_uleb128:
		return read_unsigned(cursor);
	case DW_EH_PE_sleb128:
		return read_signed(cursor);
	default:
		cursor->failed = true;
		return 0;
	}
}

static u64 read_address(struct cursor *cursor, u8 encoding, const struct cfi_section *section)
{
	u64 here = section->address + (cursor->at - section->bytes);
	u64 value = read_encoded(cursor, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return here + value;
	cursor->failed |= (encoding & 0xf0) != DW_EH_PE_absptr;
	return value;
}

/* A record of the section, with its header read. */
struct record {
	struct cursor body;
	bool is_common;
	u64 common_offset;
};

static bool read_record(const struct cfi_section *section, struct cursor *cursor,
			struct record *record)
{
	u64 length = read_fixed(cursor, 4);
	bool is_wide = length == UINT32_MAX;

	record->body = take(cursor, is_wide ? read_fixed(cursor, 8) : length);

	u64 here = record->body.at - section->bytes;
	u64 id = read_fixed(&record->body, is_wide && section->is_debug_frame ? 8 : 4);

	if (section->is_debug_frame)
		record->is_common = id == (is_wide ? UINT64_MAX : UINT32_MAX);
	else
		record->is_common = id == 0;
	record->common_offset = section->is_debug_frame ? id : here - id;
	return !record->body.failed;
}

static bool read_augmentation(struct cursor *body, const char *letters, struct cfi_common *common)
{
	if (letters[0] != 'z')
		return !letters[0];

	struct cursor data = take(body, read_unsigned(body));

	common->has_augmentation = true;
	for (letters++; *letters; letters++) {
		if (*letters == 'R')
			common->encoding = read_byte(&data);
		else if (*letters == 'P')
			read_encoded(&data, read_byte(&data));
		else if (*letters == 'L')
			read_byte(&data);
		else if (*letters == 'S')
			common->is_signal = true;
		else if (*letters != 'B' && *letters != 'G')
			return false;
	}
	return !data.failed;
}

static struct cfi_common *read_common(const struct cfi_section *section, u64 offset,
				      struct arena *arena)
{
	struct cursor cursor = { section->bytes, section->bytes + section->size, false };
	struct cfi_common common = {};
	struct record record;
	struct cursor *body = &record.body;

	take(&cursor, offset);
	if (!read_record(section, &cursor, &record) || !record.is_common ||
	    body->end - body->at > COMMON_SIZE_LIMIT)
		return NULL;

	u8 version = read_byte(body);
	const char *letters = (const char *)body->at;

	take(body, strnlen(letters, body->end - body->at) + 1);
	if (version >= 4 && read_fixed(body, 2) != sizeof(u64))
		return NULL;
	common.code_factor = read_unsigned(body);
	common.data_factor = (s64)read_signed(body);
	common.return_column = version == 1 ? read_byte(body) : read_unsigned(body);
	if (body->failed || !read_augmentation(body, letters, &common) || body->failed)
		return NULL;
	common.instructions = body->at;
	common.size = body->end - body->at;
	return arena_copy(arena, &common, sizeof(common));
}

void cfi_read(const struct cfi_section *section, struct arena *arena, struct cfi_entries *entries)
{
	struct cursor cursor = { section->bytes, section->bytes + section->size, false };
	struct map commons = { .arena = arena };
	struct record record;

	while (read_record(section, &cursor, &record)) {
		if (record.is_common)
			continue;

		void **known = map_put_number(&commons, record.common_offset);

		if (!*known)
			*known = read_common(section, record.common_offset, arena);

		const struct cfi_common *common = *known;
		struct cursor *body = &record.body;

		if (!common)
			continue;

		u64 start = read_address(body, common->encoding, section);
		u64 end = start + read_encoded(body, common->encoding);

		if (common->has_augmentation)
			take(body, read_unsigned(body));

		/* The linker leaves the entries of discarded functions at address 0. */
		if (!body->failed && start && start < end)
			vec_push(entries, (struct cfi_entry){ start, end, common, body->at,
							      body->end - body->at });
	}
}

u64 cfi_find_eh_frame(const struct cfi_section *header)
{
	struct cursor cursor = { header->bytes, header->bytes + header->size, false };
	u8 version = read_byte(&cursor);
	u8 encoding = read_byte(&cursor);

	take(&cursor, 2);

	u64 address = read_address(&cursor, encoding, header);

	return version == 1 && !cursor.failed ? address : 0;
}

/* One row of DWARF's table, in the columns that the unwinder follows. */
struct row {
	struct unwind_rule rule;
	struct unwind_save stack_pointer;
	bool is_outermost;
	u8 plt_threshold; /* from this offset in each PLT entry, one more word is on the stack */
};

struct machine {
	const struct cfi_entry *entry;
	enum unwind_machine kind;
	u64 address;
	struct row row, initial, remembered[REMEMBER_LIMIT];
	unsigned depth;
	cfi_visitor *visit;
	void *data;
};

static struct unwind_save *column(const struct machine *machine, struct row *row, u64 number)
{
	bool is_x86 = machine->kind == UNWIND_X86_64;

	if (number == machine->entry->common->return_column)
		return &row->rule.return_address;
	if (number == (is_x86 ? UNWIND_X86_FP : UNWIND_ARM_FP))
		return &row->rule.frame_pointer;
	if (number == (is_x86 ? UNWIND_X86_BASE : UNWIND_ARM_BASE))
		return &row->rule.base_pointer;
	if (number == (is_x86 ? UNWIND_X86_SP : UNWIND_ARM_SP))
		return &row->stack_pointer;
	return NULL;
}

static bool fits(u64 base, u64 offset)
{
	return base < UNWIND_REGISTERS && (s64)offset == (s32)offset;
}

static void save(struct machine *machine, u64 number, enum unwind_how how, u64 base, u64 offset)
{
	struct unwind_save *place = column(machine, &machine->row, number);

	if (place == &machine->row.rule.return_address)
		machine->row.is_outermost = false;
	if (place && fits(base, offset))
		*place = (struct unwind_save){ (s32)offset, how, base };
	else if (place)
		*place = (struct unwind_save){ .how = SAVED_NOWHERE };
}

static void restore(struct machine *machine, u64 number)
{
	const struct unwind_save *initial = column(machine, &machine->initial, number);

	if (initial)
		save(machine, number, initial->how, initial->base, initial->offset);
}

static void set_cfa(struct row *row, enum unwind_kind kind, u64 base, u64 offset)
{
	row->rule.kind = fits(base, offset) ? kind : UNWIND_UNSUPPORTED;
	row->rule.base = base % UNWIND_REGISTERS;
	row->rule.offset = (s32)offset;
	row->rule.addend = 0;
	row->plt_threshold = 0;
}

static bool accept(struct cursor *cursor, u8 operation)
{
	if (cursor->at == cursor->end || *cursor->at != operation)
		return false;
	cursor->at++;
	return true;
}

/* Reads "register + offset". Any other operation gives a register that does not fit. */
static u64 read_base(struct cursor *expression, u64 *offset)
{
	u64 base = read_byte(expression) - (u64)DW_OP_breg0;

	*offset = read_signed(expression);
	return base;
}

/* Reads "+ ((rip & 15) >= N) * 8", which linkers write for a PLT, and gives N; or 0. */
static u8 read_plt_threshold(struct cursor *expression)
{
	if (!accept(expression, DW_OP_breg16) || !accept(expression, 0) ||
	    !accept(expression, DW_OP_lit15) || !accept(expression, DW_OP_and))
		return 0;

	u8 threshold = read_byte(expression) - DW_OP_lit0;

	if (!accept(expression, DW_OP_ge) || !accept(expression, DW_OP_lit3) ||
	    !accept(expression, DW_OP_shl) || !accept(expression, DW_OP_plus))
		return 0;
	return threshold < PLT_ENTRY_SIZE ? threshold : 0;
}

static void set_cfa_expression(struct row *row, struct cursor expression)
{
	u64 offset, base = read_base(&expression, &offset);
	bool understood = true;

	if (accept(&expression, DW_OP_deref)) {
		u64 addend =
			accept(&expression, DW_OP_plus_uconst) ? read_unsigned(&expression) : 0;

		set_cfa(row, UNWIND_INDIRECT, base, offset);
		row->rule.addend = (s16)addend;
		understood = addend <= INT16_MAX;
	} else {
		set_cfa(row, UNWIND_DIRECT, base, offset);
		if (expression.at < expression.end) {
			row->plt_threshold = read_plt_threshold(&expression);
			understood = row->plt_threshold != 0;
		}
	}
	if (!understood || expression.failed || expression.at < expression.end)
		set_cfa(row, UNWIND_UNSUPPORTED, 0, 0);
}

static void save_by_expression(struct machine *machine, u64 number, struct cursor expression)
{
	u64 offset, base = read_base(&expression, &offset);

	if (expression.failed || expression.at < expression.end)
		save(machine, number, SAVED_NOWHERE, 0, 0);
	else
		save(machine, number, SAVED_AT_REGISTER, base, offset);
}

static void rebase(struct unwind_save *place, const struct unwind_rule *rule)
{
	s64 offset = (s64)place->offset + rule->offset;

	if (place->how == SAVED_AT_CFA && fits(rule->base, offset))
		*place = (struct unwind_save){ (s32)offset, SAVED_AT_REGISTER, rule->base };
	else if (place->how == SAVED_AT_CFA)
		*place = (struct unwind_save){ .how = SAVED_NOWHERE };
}

/* In longjmp() and setcontext() the stack pointer is not the CFA, as rules take it to be. */
static void make_stack_pointer_the_cfa(struct unwind_rule *rule, struct unwind_save pointer)
{
	rebase(&pointer, rule);
	rebase(&rule->return_address, rule);
	rebase(&rule->frame_pointer, rule);
	rebase(&rule->base_pointer, rule);
	if (rule->kind != UNWIND_DIRECT || pointer.how == SAVED_NOWHERE)
		rule->kind = UNWIND_UNSUPPORTED;
	else if (pointer.how == SAVED_AT_REGISTER)
		rule->kind = UNWIND_INDIRECT;
	rule->base = pointer.base;
	rule->offset = pointer.offset;
}

static struct unwind_rule reduce(const struct machine *machine)
{
	const struct row *row = &machine->row;
	struct unwind_rule rule = row->rule;

	if (row->is_outermost)
		return (struct unwind_rule){ .kind = UNWIND_OUTERMOST };
	if (machine->entry->common->is_signal &&
	    (machine->kind == UNWIND_AARCH64 || rule.return_address.offset == X86_SIGNAL_PC))
		return (struct unwind_rule){ .kind = UNWIND_SIGNAL };
	if (row->stack_pointer.how != SAVED_UNCHANGED)
		make_stack_pointer_the_cfa(&rule, row->stack_pointer);
	return rule.kind == UNWIND_UNSUPPORTED ? (struct unwind_rule){ .kind = rule.kind } : rule;
}

/* Reports the current row, which holds for the next @distance bytes. */
static void advance(struct machine *machine, u64 distance)
{
	u64 end = machine->address + MIN(distance, machine->entry->end - machine->address);
	u64 threshold = machine->row.plt_threshold;

	while (machine->address < end) {
		struct unwind_rule rule = reduce(machine);
		u64 within = machine->address % PLT_ENTRY_SIZE, length = end - machine->address;

		if (threshold) {
			length = MIN(length,
				     (within < threshold ? threshold : PLT_ENTRY_SIZE) - within);
			rule.offset = (s32)((u32)rule.offset + (within < threshold ? 0 : 8));
		}
		machine->visit(machine->data, machine->address, &rule);
		machine->address += length;
	}
}

/* The instructions that describe a register, whose number comes first. */
static bool run_register(struct machine *machine, u8 operation, struct cursor *code)
{
	u64 factor = machine->entry->common->data_factor;
	u64 number = read_unsigned(code);

	switch (operation) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		save(machine, number, SAVED_AT_CFA, 0,
		     read_leb(code, operation == DW_CFA_offset_extended_sf) * factor);
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		save(machine, number, SAVED_AT_CFA, 0, -read_unsigned(code) * factor);
		return true;
	case DW_CFA_restore_extended:
		restore(machine, number);
		return true;
	case DW_CFA_undefined:
		save(machine, number, SAVED_NOWHERE, 0, 0);
		machine->row.is_outermost |= number == machine->entry->common->return_column;
		return true;
	case DW_CFA_same_value:
		save(machine, number, SAVED_UNCHANGED, 0, 0);
		return true;
	case DW_CFA_register:
		save(machine, number, SAVED_IN_REGISTER, read_unsigned(code), 0);
		return true;
	case DW_CFA_expression:
		save_by_expression(machine, number, take(code, read_unsigned(code)));
		return true;
	case DW_CFA_val_expression:
		take(code, read_unsigned(code));
		save(machine, number, SAVED_NOWHERE, 0, 0);
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf: {
		/* Go spells out that the stack pointer is the CFA. */
		bool is_usual =
			read_unsigned(code) == 0 &&
			column(machine, &machine->row, number) == &machine->row.stack_pointer;

		save(machine, number, is_usual ? SAVED_UNCHANGED : SAVED_NOWHERE, 0, 0);
		return true;
	}
	case DW_CFA_def_cfa:
		set_cfa(&machine->row, UNWIND_DIRECT, number, read_unsigned(code));
		return true;
	case DW_CFA_def_cfa_sf:
		set_cfa(&machine->row, UNWIND_DIRECT, number, read_signed(code) * factor);
		return true;
	case DW_CFA_def_cfa_register:
		if (machine->row.rule.kind == UNWIND_DIRECT)
			set_cfa(&machine->row, UNWIND_DIRECT, number, machine->row.rule.offset);
		else
			set_cfa(&machine->row, UNWIND_UNSUPPORTED, 0, 0);
		return true;
	default:
		return false;
	}
}

static bool run_one(struct machine *machine, struct cursor *code)
{
	const struct cfi_common *common = machine->entry->common;
	struct row *row = &machine->row;
	u8 operation = read_byte(code), low = operation & 0x3f;

	switch (operation & 0xc0 ? operation & 0xc0 : operation) {
	case DW_CFA_advance_loc:
		advance(machine, low * common->code_factor);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(machine, read_fixed(code, 1U << (operation - DW_CFA_advance_loc1)) *
					 common->code_factor);
		return true;
	case DW_CFA_offset:
		save(machine, low, SAVED_AT_CFA, 0, read_unsigned(code) * common->data_factor);
		return true;
	case DW_CFA_restore:
		restore(machine, low);
		return true;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		set_cfa(row, row->rule.kind == UNWIND_DIRECT ? UNWIND_DIRECT : UNWIND_UNSUPPORTED,
			row->rule.base,
			operation == DW_CFA_def_cfa_offset ?
				read_unsigned(code) :
				read_signed(code) * common->data_factor);
		return true;
	case DW_CFA_def_cfa_expression:
		set_cfa_expression(row, take(code, read_unsigned(code)));
		return true;
	case DW_CFA_remember_state:
		if (machine->depth == REMEMBER_LIMIT)
			return false;
		machine->remembered[machine->depth++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!machine->depth)
			return false;
		*row = machine->remembered[--machine->depth];
		return true;
	case DW_CFA_GNU_args_size:
		read_unsigned(code);
		return true;
	case DW_CFA_AARCH64_negate_ra_state: /* every return address is stripped */
	case DW_CFA_nop:
		return true;
	default:
		return run_register(machine, operation, code);
	}
}

static bool run(struct machine *machine, const u8 *instructions, size_t size)
{
	struct cursor code = { instructions, instructions + size, false };

	while (code.at < code.end)
		if (!run_one(machine, &code) || code.failed)
			return false;
	return true;
}

void cfi_run(const struct cfi_entry *entry, enum unwind_machine kind, cfi_visitor *visit,
	     void *data)
{
	struct machine machine = {
		.entry = entry,
		.kind = kind,
		.address = entry->start,
		.row.rule.kind = UNWIND_UNSUPPORTED,
		.visit = visit,
		.data = data,
	};

	/* Some aarch64 functions say that they return through a register other than x30. */
	save(&machine, entry->common->return_column, SAVED_IN_REGISTER,
	     entry->common->return_column, 0);

	bool understood = run(&machine, entry->common->instructions, entry->common->size);

	machine.initial = machine.row;
	if (!understood || !run(&machine, entry->instructions, entry->size))
		machine.row = (struct row){ .rule.kind = UNWIND_UNSUPPORTED };
	advance(&machine, UINT64_MAX);
}
