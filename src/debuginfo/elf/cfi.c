#include "debuginfo/elf/cfi.h"

#include <dwarf.h>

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
	u8 encoding, lsda_encoding;
	bool has_augmentation, is_signal;
	struct reader instructions;
};

static u8 read_byte(struct reader *reader)
{
	return reader_number(reader, 1);
}

static u64 read_encoded(struct reader *reader, u8 encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return reader_number(reader, 8);
	case DW_EH_PE_udata4:
		return reader_number(reader, 4);
	case DW_EH_PE_sdata4:
		return (s32)reader_number(reader, 4);
	case DW_EH_PE_udata2:
		return reader_number(reader, 2);
	case DW_EH_PE_sdata2:
		return (s16)reader_number(reader, 2);
	case DW_EH_PE_uleb128:
		return reader_leb(reader);
	case DW_EH_PE_sleb128:
		return reader_signed_leb(reader);
	default:
		reader->failed = true;
		return 0;
	}
}

static u64 read_address(struct reader *reader, u8 encoding, const struct cfi_section *section)
{
	u64 here = section->address + (reader->at - section->bytes);
	u64 value = read_encoded(reader, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return here + value;
	reader->failed |= (encoding & 0xf0) != DW_EH_PE_absptr;
	return value;
}

/* A record of the section, with its header read. */
struct record {
	struct reader body;
	bool is_common;
	u64 common_offset;
};

static bool read_record(const struct cfi_section *section, struct reader *reader,
			struct record *record)
{
	u64 length = reader_number(reader, 4);
	bool is_wide = length == UINT32_MAX;

	record->body = reader_take(reader, is_wide ? reader_number(reader, 8) : length);

	u64 here = record->body.at - section->bytes;
	u64 id = reader_number(&record->body, is_wide && section->is_debug_frame ? 8 : 4);

	if (section->is_debug_frame)
		record->is_common = id == (is_wide ? UINT64_MAX : UINT32_MAX);
	else
		record->is_common = id == 0;
	record->common_offset = section->is_debug_frame ? id : here - id;
	return !record->body.failed;
}

static bool read_augmentation(struct reader *body, const char *letters, struct cfi_common *common)
{
	if (letters[0] != 'z')
		return !letters[0];

	struct reader data = reader_take(body, reader_leb(body));

	common->has_augmentation = true;
	for (letters++; *letters; letters++) {
		if (*letters == 'R')
			common->encoding = read_byte(&data);
		else if (*letters == 'P')
			read_encoded(&data, read_byte(&data));
		else if (*letters == 'L')
			common->lsda_encoding = read_byte(&data);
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
	struct reader reader = { section->bytes, section->bytes + section->size, false };
	struct cfi_common common = { .lsda_encoding = DW_EH_PE_omit };
	struct record record;
	struct reader *body = &record.body;

	reader_skip(&reader, offset);
	if (!read_record(section, &reader, &record) || !record.is_common ||
	    body->end - body->at > COMMON_SIZE_LIMIT)
		return NULL;

	u8 version = read_byte(body);
	const char *letters = reader_string(body);

	if (version >= 4 && reader_number(body, 2) != sizeof(u64))
		return NULL;
	common.code_factor = reader_leb(body);
	common.data_factor = reader_signed_leb(body);
	common.return_column = version == 1 ? read_byte(body) : reader_leb(body);
	if (body->failed || !read_augmentation(body, letters, &common) || body->failed)
		return NULL;
	common.instructions = *body;
	return arena_copy(arena, &common, sizeof(common));
}

/* Steps over an FDE's augmentation data, which holds nothing else. */
static u64 read_lsda_address(struct reader *body, const struct cfi_common *common,
			     const struct cfi_section *section)
{
	struct reader data = reader_take(body, reader_leb(body)), copy = data;

	if (common->lsda_encoding == DW_EH_PE_omit || !read_encoded(&copy, common->lsda_encoding))
		return 0;

	u64 address = read_address(&data, common->lsda_encoding, section);

	return data.failed ? 0 : address;
}

void cfi_read(const struct cfi_section *section, struct arena *arena, struct cfi_entries *entries)
{
	struct reader reader = { section->bytes, section->bytes + section->size, false };
	struct map commons = { .arena = arena };
	struct record record;

	while (read_record(section, &reader, &record)) {
		if (record.is_common)
			continue;

		void **known = map_put_number(&commons, record.common_offset);

		if (!*known)
			*known = read_common(section, record.common_offset, arena);

		const struct cfi_common *common = *known;
		struct reader *body = &record.body;

		if (!common)
			continue;

		u64 start = read_address(body, common->encoding, section);
		u64 end = start + read_encoded(body, common->encoding);

		u64 lsda = common->has_augmentation ? read_lsda_address(body, common, section) : 0;

		/* The linker leaves the entries of discarded functions at address 0. */
		if (!body->failed && start && start < end)
			vec_push(entries, (struct cfi_entry){ start, end, common, *body, lsda });
	}
}

void cfi_read_eh_frame(struct object *object, struct arena *arena, struct cfi_entries *entries)
{
	const struct object_section *section = object_section(object, ".eh_frame");

	if (section && section->bytes)
		cfi_read(&(struct cfi_section){ section->bytes, section->size, section->address,
						false },
			 arena, entries);
}

bool cfi_is_signal_frame(const struct cfi_entry *entry)
{
	return entry->common && entry->common->is_signal;
}

bool cfi_visit_landing_pads(struct object *object, const struct cfi_entry *entry,
			    void (*visit)(void *data, u64 address), void *data)
{
	struct cfi_section lsda = { .address = entry->lsda };

	if (!entry->lsda || !(lsda.bytes = object_bytes(object, entry->lsda, &lsda.size)))
		return !entry->lsda;

	struct reader header = { lsda.bytes, lsda.bytes + lsda.size, false };
	u8 encoding = read_byte(&header);
	u64 base =
		encoding == DW_EH_PE_omit ? entry->start : read_address(&header, encoding, &lsda);

	if (read_byte(&header) != DW_EH_PE_omit)
		reader_leb(&header); /* where the types are */
	encoding = read_byte(&header);

	struct reader calls = reader_take(&header, reader_leb(&header));

	while (calls.at < calls.end && !calls.failed) {
		read_encoded(&calls, encoding); /* the start of the calls, and their length */
		read_encoded(&calls, encoding);

		u64 pad = read_encoded(&calls, encoding);

		reader_leb(&calls); /* the action */
		if (pad && !calls.failed)
			visit(data, base + pad);
	}
	return !header.failed && !calls.failed;
}

u64 cfi_find_eh_frame(const struct cfi_section *header)
{
	struct reader reader = { header->bytes, header->bytes + header->size, false };
	u8 version = read_byte(&reader);
	u8 encoding = read_byte(&reader);

	reader_skip(&reader, 2);

	u64 address = read_address(&reader, encoding, header);

	return version == 1 && !reader.failed ? address : 0;
}

/* One row of DWARF's table, in the columns that the unwinder follows. */
struct cfi_row {
	struct unwind_rule rule;
	struct unwind_save stack_pointer;
	bool is_outermost;
	u8 plt_threshold; /* from this offset in each PLT entry, one more word is on the stack */
};

struct cfi_state {
	const struct cfi_entry *entry;
	enum unwind_machine kind;
	u64 address;
	struct cfi_row row, initial, remembered[REMEMBER_LIMIT];
	unsigned depth;
	cfi_visitor *visit;
	void *data;
};

static struct unwind_save *column(const struct cfi_state *state, struct cfi_row *row, u64 number)
{
	bool is_x86 = state->kind == UNWIND_X86_64;

	if (number == state->entry->common->return_column)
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

static void save(struct cfi_state *state, u64 number, enum unwind_how how, u64 base, u64 offset)
{
	struct unwind_save *place = column(state, &state->row, number);

	if (place == &state->row.rule.return_address)
		state->row.is_outermost = false;
	if (place && fits(base, offset))
		*place = (struct unwind_save){ (s32)offset, how, base };
	else if (place)
		*place = (struct unwind_save){ .how = SAVED_NOWHERE };
}

static void restore(struct cfi_state *state, u64 number)
{
	const struct unwind_save *initial = column(state, &state->initial, number);

	if (initial)
		save(state, number, initial->how, initial->base, initial->offset);
}

static void set_cfa(struct cfi_row *row, enum unwind_kind kind, u64 base, u64 offset)
{
	row->rule.kind = fits(base, offset) ? kind : UNWIND_UNSUPPORTED;
	row->rule.base = base % UNWIND_REGISTERS;
	row->rule.offset = (s32)offset;
	row->rule.addend = 0;
	row->plt_threshold = 0;
}

static bool accept(struct reader *reader, u8 operation)
{
	if (reader->at == reader->end || *reader->at != operation)
		return false;
	reader->at++;
	return true;
}

/* Reads "register + offset". Any other operation gives a register that does not fit. */
static u64 read_base(struct reader *expression, u64 *offset)
{
	u64 base = read_byte(expression) - (u64)DW_OP_breg0;

	*offset = reader_signed_leb(expression);
	return base;
}

/* Reads "+ ((rip & 15) >= N) * 8", which linkers write for a PLT, and gives N; or 0. */
static u8 read_plt_threshold(struct reader *expression)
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

static void set_cfa_expression(struct cfi_row *row, struct reader expression)
{
	u64 offset, base = read_base(&expression, &offset);
	bool understood = true;

	if (accept(&expression, DW_OP_deref)) {
		u64 addend = accept(&expression, DW_OP_plus_uconst) ? reader_leb(&expression) : 0;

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

static void save_by_expression(struct cfi_state *state, u64 number, struct reader expression)
{
	u64 offset, base = read_base(&expression, &offset);

	if (expression.failed || expression.at < expression.end)
		save(state, number, SAVED_NOWHERE, 0, 0);
	else
		save(state, number, SAVED_AT_REGISTER, base, offset);
}

static void rebase(struct unwind_save *place, const struct unwind_rule *rule)
{
	s64 offset = (s64)place->offset + rule->offset;

	if (place->how == SAVED_AT_CFA && fits(rule->base, offset))
		*place = (struct unwind_save){ (s32)offset, SAVED_AT_REGISTER, rule->base };
	else if (place->how == SAVED_AT_CFA)
		*place = (struct unwind_save){ .how = SAVED_NOWHERE };
}

/*
 * The unwinder assumes that the caller's stack pointer is the CFA. In longjmp() and setcontext() it
 * is not, so the rule is rewritten to make it so.
 */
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

static struct unwind_rule reduce(const struct cfi_state *state)
{
	const struct cfi_row *row = &state->row;
	struct unwind_rule rule = row->rule;

	if (row->is_outermost)
		return (struct unwind_rule){ .kind = UNWIND_OUTERMOST };
	if (state->entry->common->is_signal &&
	    (state->kind == UNWIND_AARCH64 || rule.return_address.offset == X86_SIGNAL_PC))
		return (struct unwind_rule){ .kind = UNWIND_SIGNAL };
	if (row->stack_pointer.how != SAVED_UNCHANGED)
		make_stack_pointer_the_cfa(&rule, row->stack_pointer);
	return rule.kind == UNWIND_UNSUPPORTED ? (struct unwind_rule){ .kind = rule.kind } : rule;
}

/* Reports the current row, which applies to the next @distance bytes. */
static void advance(struct cfi_state *state, u64 distance)
{
	u64 end = state->address + MIN(distance, state->entry->end - state->address);
	u64 threshold = state->row.plt_threshold;

	while (state->address < end) {
		struct unwind_rule rule = reduce(state);
		u64 within = state->address % PLT_ENTRY_SIZE, length = end - state->address;

		if (threshold) {
			length = MIN(length,
				     (within < threshold ? threshold : PLT_ENTRY_SIZE) - within);
			rule.offset = (s32)((u32)rule.offset + (within < threshold ? 0 : 8));
		}
		state->visit(state->data, state->address, &rule);
		state->address += length;
	}
}

/* The instructions that describe a register, whose number comes first. */
static bool run_register(struct cfi_state *state, u8 operation, struct reader *code)
{
	u64 factor = state->entry->common->data_factor;
	u64 number = reader_leb(code);

	switch (operation) {
	case DW_CFA_offset_extended:
		save(state, number, SAVED_AT_CFA, 0, reader_leb(code) * factor);
		return true;
	case DW_CFA_offset_extended_sf:
		save(state, number, SAVED_AT_CFA, 0, reader_signed_leb(code) * factor);
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		save(state, number, SAVED_AT_CFA, 0, -reader_leb(code) * factor);
		return true;
	case DW_CFA_restore_extended:
		restore(state, number);
		return true;
	case DW_CFA_undefined:
		save(state, number, SAVED_NOWHERE, 0, 0);
		state->row.is_outermost |= number == state->entry->common->return_column;
		return true;
	case DW_CFA_same_value:
		save(state, number, SAVED_UNCHANGED, 0, 0);
		return true;
	case DW_CFA_register:
		save(state, number, SAVED_IN_REGISTER, reader_leb(code), 0);
		return true;
	case DW_CFA_expression:
		save_by_expression(state, number, reader_take(code, reader_leb(code)));
		return true;
	case DW_CFA_val_expression:
		reader_skip(code, reader_leb(code));
		save(state, number, SAVED_NOWHERE, 0, 0);
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf: {
		/* Go states explicitly that the stack pointer is the CFA. */
		bool is_usual = reader_leb(code) == 0 &&
				column(state, &state->row, number) == &state->row.stack_pointer;

		save(state, number, is_usual ? SAVED_UNCHANGED : SAVED_NOWHERE, 0, 0);
		return true;
	}
	case DW_CFA_def_cfa:
		set_cfa(&state->row, UNWIND_DIRECT, number, reader_leb(code));
		return true;
	case DW_CFA_def_cfa_sf:
		set_cfa(&state->row, UNWIND_DIRECT, number, reader_signed_leb(code) * factor);
		return true;
	case DW_CFA_def_cfa_register:
		if (state->row.rule.kind == UNWIND_DIRECT)
			set_cfa(&state->row, UNWIND_DIRECT, number, state->row.rule.offset);
		else
			set_cfa(&state->row, UNWIND_UNSUPPORTED, 0, 0);
		return true;
	default:
		return false;
	}
}

static bool run_one(struct cfi_state *state, struct reader *code)
{
	const struct cfi_common *common = state->entry->common;
	struct cfi_row *row = &state->row;
	u8 operation = read_byte(code), low = operation & 0x3f;

	switch (operation & 0xc0 ? operation & 0xc0 : operation) {
	case DW_CFA_advance_loc:
		advance(state, low * common->code_factor);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(state, reader_number(code, 1U << (operation - DW_CFA_advance_loc1)) *
				       common->code_factor);
		return true;
	case DW_CFA_offset:
		save(state, low, SAVED_AT_CFA, 0, reader_leb(code) * common->data_factor);
		return true;
	case DW_CFA_restore:
		restore(state, low);
		return true;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		set_cfa(row, row->rule.kind == UNWIND_DIRECT ? UNWIND_DIRECT : UNWIND_UNSUPPORTED,
			row->rule.base,
			operation == DW_CFA_def_cfa_offset ?
				reader_leb(code) :
				(u64)reader_signed_leb(code) * common->data_factor);
		return true;
	case DW_CFA_def_cfa_expression:
		set_cfa_expression(row, reader_take(code, reader_leb(code)));
		return true;
	case DW_CFA_remember_state:
		if (state->depth == REMEMBER_LIMIT)
			return false;
		state->remembered[state->depth++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!state->depth)
			return false;
		*row = state->remembered[--state->depth];
		return true;
	case DW_CFA_GNU_args_size:
		reader_leb(code);
		return true;
	case DW_CFA_AARCH64_negate_ra_state: /* every return address is stripped */
	case DW_CFA_nop:
		return true;
	default:
		return run_register(state, operation, code);
	}
}

static bool run(struct cfi_state *state, struct reader code)
{
	while (code.at < code.end)
		if (!run_one(state, &code) || code.failed)
			return false;
	return true;
}

void cfi_run(const struct cfi_entry *entry, enum unwind_machine kind, cfi_visitor *visit,
	     void *data)
{
	struct cfi_state state = {
		.entry = entry,
		.kind = kind,
		.address = entry->start,
		.row.rule.kind = UNWIND_UNSUPPORTED,
		.visit = visit,
		.data = data,
	};

	/* Some aarch64 functions say that they return through a register other than x30. */
	save(&state, entry->common->return_column, SAVED_IN_REGISTER, entry->common->return_column,
	     0);

	bool understood = run(&state, entry->common->instructions);

	state.initial = state.row;
	if (!understood || !run(&state, entry->instructions))
		state.row = (struct cfi_row){ .rule.kind = UNWIND_UNSUPPORTED };
	advance(&state, UINT64_MAX);
}
