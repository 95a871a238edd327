#include "debuginfo/dwarf/scanner.h"

#include <dwarf.h>

#include "base/reader.h"

enum {
	DEPTH_LIMIT = 512,
	CODE_LIMIT = 1 << 20,
	VARIABLE_SIZE = 0xff
};

/* The attributes that the scan reads. */
enum role {
	ROLE_NONE,
	ROLE_SIBLING,
	ROLE_NAME,
	ROLE_ORIGIN,
	ROLE_LANGUAGE,
	ROLE_STRING_BASE,
	ROLE_COUNT
};

/* Pass over some attributes of fixed size, and then read one. */
struct step {
	u32 skip;
	u16 form;
	u8 role;
};

struct abbreviation {
	bool is_defined, has_children;
	bool has_only_members; /* in C, nothing inside it is wanted */
	enum scan_kind kind;
	u32 first_step, step_count;
	u32 tail; /* bytes after the last step */
};

struct scan {
	const struct scan_input *input;
	VEC(struct abbreviation) abbreviations; /* by code */
	VEC(struct step) steps;
	bool is_c;
	u64 string_base;
};

static unsigned form_size(const struct scan_input *input, u64 form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_flag:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return input->address_size;
	case DW_FORM_ref_addr:
		return input->version == 2 ? input->address_size : input->offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return input->offset_size;
	default:
		return VARIABLE_SIZE;
	}
}

/* Steps over a value, and gives it if it is a number. */
static inline u64 read_form(const struct scan_input *input, struct reader *reader, u64 form)
{
	while (form == DW_FORM_indirect)
		form = reader_leb(reader);
	switch (form) {
	case DW_FORM_ref4: /* the commonest by far */
		return reader_number(reader, 4);
	case DW_FORM_udata:
	case DW_FORM_sdata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return reader_leb(reader);
	case DW_FORM_string:
		reader_string(reader);
		return 0;
	case DW_FORM_block1:
		return reader_skip(reader, reader_number(reader, 1));
	case DW_FORM_block2:
		return reader_skip(reader, reader_number(reader, 2));
	case DW_FORM_block4:
		return reader_skip(reader, reader_number(reader, 4));
	case DW_FORM_block:
	case DW_FORM_exprloc:
		return reader_skip(reader, reader_leb(reader));
	default:
		break;
	}
	unsigned size = form_size(input, form);

	if (size == 4)
		return reader_number(reader, 4);
	if (size <= sizeof(u64))
		return reader_number(reader, size);
	reader_skip(reader, size == VARIABLE_SIZE ? UINT64_MAX : size);
	return 0;
}

static enum scan_kind kind_of_tag(u64 tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
		return SCAN_FUNCTION;
	case DW_TAG_inlined_subroutine:
		return SCAN_INLINE;
	case DW_TAG_variable:
		return SCAN_VARIABLE;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return SCAN_STRUCT;
	case DW_TAG_union_type:
		return SCAN_UNION;
	case DW_TAG_enumeration_type:
		return SCAN_ENUM;
	case DW_TAG_typedef:
	case DW_TAG_base_type:
		return SCAN_TYPEDEF;
	case DW_TAG_enumerator:
		return SCAN_ENUMERATOR;
	case DW_TAG_namespace:
		return SCAN_NAMESPACE;
	default:
		return SCAN_NOTHING;
	}
}

static bool is_local_reference(u64 form)
{
	return form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
}

static bool is_string_index(u64 form)
{
	return form == DW_FORM_strx || (form >= DW_FORM_strx1 && form <= DW_FORM_strx4);
}

static enum role role_of(const struct abbreviation *abbreviation, u64 attribute, u64 form)
{
	bool is_type = abbreviation->kind >= SCAN_STRUCT && abbreviation->kind <= SCAN_ENUMERATOR;

	switch (attribute) {
	case DW_AT_sibling:
		return abbreviation->has_only_members && is_local_reference(form) ? ROLE_SIBLING :
										    ROLE_NONE;
	case DW_AT_name:
		return is_type && (form == DW_FORM_strp || is_string_index(form)) ? ROLE_NAME :
										    ROLE_NONE;
	case DW_AT_abstract_origin:
		return abbreviation->kind == SCAN_INLINE && is_local_reference(form) ? ROLE_ORIGIN :
										       ROLE_NONE;
	case DW_AT_language:
		return ROLE_LANGUAGE;
	case DW_AT_str_offsets_base:
		return ROLE_STRING_BASE;
	default:
		return ROLE_NONE;
	}
}

static struct abbreviation compile_abbreviation(struct scan *scan, struct reader *reader)
{
	u64 tag = reader_leb(reader);
	struct abbreviation result = { .is_defined = true,
				       .has_children = reader_number(reader, 1),
				       .kind = kind_of_tag(tag),
				       .first_step = scan->steps.count };
	bool has_code = false, has_value = false, has_name = false, is_declaration = false;
	bool is_abstract = false;

	result.has_only_members = result.kind == SCAN_STRUCT || result.kind == SCAN_UNION ||
				  tag == DW_TAG_subroutine_type;
	for (;;) {
		u64 attribute = reader_leb(reader), form = reader_leb(reader);

		if (!attribute && !form)
			break;
		if (form == DW_FORM_implicit_const)
			reader_leb(reader);
		has_code |= attribute == DW_AT_low_pc || attribute == DW_AT_ranges;
		has_value |= attribute == DW_AT_location || attribute == DW_AT_const_value;
		has_name |= attribute == DW_AT_name;
		is_abstract |= attribute == DW_AT_inline || attribute == DW_AT_abstract_origin;
		is_declaration |= attribute == DW_AT_declaration;

		enum role role = role_of(&result, attribute, form);
		unsigned size = form_size(scan->input, form);

		if (role == ROLE_NONE && size != VARIABLE_SIZE) {
			result.tail += size;
		} else {
			vec_push(&scan->steps,
				 (struct step){ result.tail, MIN(form, UINT16_MAX), role });
			result.step_count++;
			result.tail = 0;
		}
	}
	bool is_struct = result.kind == SCAN_STRUCT || result.kind == SCAN_UNION;

	if (result.kind == SCAN_FUNCTION && !has_code)
		result.kind = is_abstract ? SCAN_NOTHING : SCAN_CODELESS;
	if ((result.kind == SCAN_VARIABLE && !has_value) || (is_struct && !has_name) ||
	    is_declaration)
		result.kind = SCAN_NOTHING;
	return result;
}

static bool compile_abbreviations(struct scan *scan)
{
	const struct bytes *bytes = &scan->input->abbreviations;
	struct reader reader = { bytes->start, bytes->start + bytes->size, false };

	for (u64 code; reader.at < reader.end && (code = reader_leb(&reader));) {
		if (code >= CODE_LIMIT)
			return false;
		while (scan->abbreviations.count <= code)
			vec_push(&scan->abbreviations, (struct abbreviation){});
		scan->abbreviations.items[code] = compile_abbreviation(scan, &reader);
	}
	return !reader.failed;
}

/* One more than the offset of a name in .debug_str, or 0. */
static u32 name_key(const struct scan *scan, u64 form, u64 value)
{
	const struct bytes *offsets = &scan->input->string_offsets;

	if (form != DW_FORM_strp) {
		struct reader reader = { offsets->start, offsets->start + offsets->size, false };

		if (!scan->string_base || !reader_skip(&reader, scan->string_base) ||
		    !reader_skip(&reader, value * scan->input->offset_size))
			return 0;
		value = reader_number(&reader, scan->input->offset_size);
		if (reader.failed)
			return 0;
	}
	return value < UINT32_MAX ? value + 1 : 0;
}

static inline void read_attributes(struct scan *scan, const struct abbreviation *abbreviation,
				   struct reader *reader, u64 values[ROLE_COUNT])
{
	for (u32 i = 0; i < abbreviation->step_count; i++) {
		const struct step *step = &scan->steps.items[abbreviation->first_step + i];

		reader_skip(reader, step->skip);
		values[step->role] = read_form(scan->input, reader, step->form);
		if (step->role == ROLE_NAME)
			values[ROLE_NAME] = name_key(scan, step->form, values[ROLE_NAME]);
	}
	reader_skip(reader, abbreviation->tail);
}

static bool is_c(u64 language)
{
	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* What surrounds the DIEs at one depth. */
struct level {
	s32 parent;
	bool is_in_function;
};

static bool scan_dies(struct scan *scan, struct scan_records *records)
{
	const struct bytes *unit = &scan->input->unit;
	const u8 *root = unit->start + scan->input->root;
	struct reader reader = { root, unit->start + unit->size, false };
	struct level levels[DEPTH_LIMIT] = { { SCAN_NO_PARENT, false } };

	for (unsigned depth = 0; reader.at < reader.end;) {
		u32 die = reader.at - root;
		u64 code = reader_leb(&reader), values[ROLE_COUNT] = {};

		if (!code) {
			depth -= depth > 0;
			continue;
		}
		if (code >= scan->abbreviations.count ||
		    !scan->abbreviations.items[code].is_defined)
			return false;

		const struct abbreviation *abbreviation = &scan->abbreviations.items[code];
		enum scan_kind kind = abbreviation->kind;
		struct level inner = levels[depth];

		read_attributes(scan, abbreviation, &reader, values);
		if (reader.failed)
			return false;
		if (!die) {
			scan->is_c = is_c(values[ROLE_LANGUAGE]);
			scan->string_base = values[ROLE_STRING_BASE];
		}
		if (kind != SCAN_NOTHING && !(kind == SCAN_VARIABLE && inner.is_in_function)) {
			vec_push(records,
				 (struct scan_record){ kind, die, inner.parent, values[ROLE_NAME],
						       values[ROLE_ORIGIN] });
			if (kind != SCAN_INLINE && kind != SCAN_CODELESS)
				inner.parent = (s32)(records->count - 1);
		}
		if (!abbreviation->has_children)
			continue;
		if (scan->is_c && values[ROLE_SIBLING] > (u64)(reader.at - unit->start) &&
		    values[ROLE_SIBLING] <= unit->size) {
			reader.at = unit->start + values[ROLE_SIBLING];
			continue;
		}
		if (++depth == DEPTH_LIMIT)
			return false;
		inner.is_in_function |= die && kind != SCAN_NAMESPACE;
		levels[depth] = inner;
	}
	return !reader.failed;
}

bool scan_unit(const struct scan_input *input, struct scan_records *records)
{
	struct scan scan = { .input = input };

	records->count = 0;
	bool is_sound = input->root < input->unit.size && input->unit.size <= INT32_MAX &&
			input->offset_size <= sizeof(u64) && input->abbreviations.size &&
			compile_abbreviations(&scan) && scan_dies(&scan, records);

	vec_free(&scan.abbreviations);
	vec_free(&scan.steps);
	return is_sound;
}

struct line_header {
	struct scan_input sizes;
	struct reader reader;
	const struct scan_strings *strings;
	struct names folders;
	bool (*accepts)(const char *folder, const char *name, void *data);
	void *data;
};

static const char *read_path(struct line_header *header, u64 form)
{
	if (form == DW_FORM_string)
		return reader_string(&header->reader);

	const struct bytes *table =
		form == DW_FORM_strp ? &header->strings->strings : &header->strings->line_strings;
	u64 offset = read_form(&header->sizes, &header->reader, form);

	if ((form == DW_FORM_strp || form == DW_FORM_line_strp) && offset < table->size &&
	    memchr(table->start + offset, 0, table->size - offset))
		return (const char *)table->start + offset;
	header->reader.failed = true;
	return "";
}

static bool offer_file(const struct line_header *header, u64 folder, const char *name)
{
	return header->accepts(folder < header->folders.count ? header->folders.items[folder] : "",
			       name, header->data);
}

/* From version 5, the folders and the files are each a table that describes its own columns. */
static bool scan_table(struct line_header *header, bool is_of_files)
{
	struct reader *reader = &header->reader;
	unsigned column_count = reader_number(reader, 1);
	u64 contents[UINT8_MAX], forms[UINT8_MAX];

	for (unsigned i = 0; i < column_count; i++) {
		contents[i] = reader_leb(reader);
		forms[i] = reader_leb(reader);
	}
	u64 count = reader_leb(reader);

	reader->failed |= count > (u64)(reader->end - reader->at);
	for (; count && !reader->failed; count--) {
		const char *path = "";
		u64 folder = 0;

		for (unsigned i = 0; i < column_count; i++) {
			if (contents[i] == DW_LNCT_path)
				path = read_path(header, forms[i]);
			else if (contents[i] == DW_LNCT_directory_index)
				folder = read_form(&header->sizes, reader, forms[i]);
			else
				read_form(&header->sizes, reader, forms[i]);
		}
		if (!is_of_files)
			vec_push(&header->folders, path);
		else if (offer_file(header, folder, path))
			return true;
	}
	return false;
}

static bool scan_old_tables(struct line_header *header)
{
	struct reader *reader = &header->reader;
	const char *path;

	vec_push(&header->folders, "");
	while ((path = reader_string(reader))[0])
		vec_push(&header->folders, path);
	while ((path = reader_string(reader))[0]) {
		if (offer_file(header, reader_leb(reader), path))
			return true;
		reader_leb(reader); /* its time */
		reader_leb(reader); /* its size */
	}
	return false;
}

bool scan_files(struct bytes table, const struct scan_strings *strings,
		bool (*accepts)(const char *folder, const char *name, void *data), void *data)
{
	struct line_header header = { .sizes = { .address_size = 8, .offset_size = 4 },
				      .reader = { table.start, table.start + table.size, false },
				      .strings = strings,
				      .accepts = accepts,
				      .data = data };
	struct reader *reader = &header.reader;

	if (reader_number(reader, 4) == UINT32_MAX) {
		header.sizes.offset_size = 8;
		reader_skip(reader, 8);
	}
	u64 version = reader_number(reader, 2);

	/* The sizes of an address, a segment and the header, and the line program's parameters. */
	reader_skip(reader,
		    (version >= 5 ? 2 : 0) + header.sizes.offset_size + (version >= 4 ? 5 : 4));
	reader_skip(reader, reader_number(reader, 1) - 1); /* the lengths of the opcodes */

	bool found = version >= 5 ? scan_table(&header, false) || scan_table(&header, true) :
				    scan_old_tables(&header);

	vec_free(&header.folders);
	return found || reader->failed;
}
