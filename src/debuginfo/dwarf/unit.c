#include "debuginfo/dwarf/unit.h"

#include <gelf.h>

#include "base/search.h"
#include "base/text.h"

struct unit_range {
	struct range range;
	Dwarf_Die root;
};

struct dies VEC_OF(Dwarf_Die);

struct units {
	struct map by_root;
	struct map files_by_pointer, files; /* from libdw's strings, and from ours, to ours */
	struct map children;		    /* struct dies, by their parent's address */
	bool has_ranges;
	VEC(struct unit_range) ranges;
};

static void destroy_units(void *state)
{
	struct units *units = state;

	map_for_each(entry, &units->by_root) {
		struct dwarf_unit *unit = entry->value;

		vec_free(&unit->rows);
		vec_free(&unit->files);
	}
	map_free(&units->by_root);
	map_free(&units->files_by_pointer);
	map_free(&units->files);
	map_free(&units->children);
	vec_free(&units->ranges);
}

static struct units *units_of(struct object *object)
{
	return object_data(object, "units", sizeof(struct units), destroy_units);
}

static enum language language_of(Dwarf_Die *root)
{
	switch (dwarf_srclang(root)) {
	case DW_LANG_C:
	case DW_LANG_C89:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case 0x2c: /* DW_LANG_C17 */
		return LANGUAGE_C;
	case DW_LANG_Mips_Assembler:
		return LANGUAGE_ASSEMBLY;
	case DW_LANG_Go:
		return LANGUAGE_GO;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
		return LANGUAGE_CPLUSPLUS;
	default:
		return LANGUAGE_OTHER;
	}
}

/* Of several -O options, the last one counts. */
static bool names_optimisation(const char *producer)
{
	bool is_optimised = false;

	while ((producer = strstr(producer, " -O"))) {
		producer += strlen(" -O");
		is_optimised = producer[0] != '0';
	}
	return is_optimised;
}

static struct dwarf_unit *unit_from(struct object *object, Dwarf_CU *handle)
{
	void **entry = map_put_number(&units_of(object)->by_root, (uintptr_t)handle);

	if (*entry)
		return *entry;
	struct dwarf_unit *unit = *entry = arena_new(object_arena(object), struct dwarf_unit);

	dwarf_cu_die(handle, &unit->root, NULL, NULL, NULL, NULL, NULL, NULL);
	const char *producer = die_string(&unit->root, DW_AT_producer);

	unit->object = object;
	unit->name = die_string(&unit->root, DW_AT_name);
	unit->folder = die_string(&unit->root, DW_AT_comp_dir);
	unit->language = language_of(&unit->root);
	unit->is_from_gcc = starts_with(producer, "GNU ");
	unit->is_optimised = names_optimisation(producer);
	return unit;
}

struct dwarf_unit *unit_of(struct object *object, Dwarf_Die *die)
{
	return unit_from(object, die->cu);
}

struct dwarf_unit *unit_next(struct object *object, const struct dwarf_unit *previous)
{
	Dwarf *dwarf = object_dwarf(object, IGNORE_ERROR);
	Dwarf_CU *handle = previous ? previous->listed : NULL;
	Dwarf_Die root, split;
	u8 type;

	while (dwarf && dwarf_get_units(dwarf, handle, &handle, NULL, &type, &root, &split) == 0) {
		if (type == DW_UT_compile || (type == DW_UT_skeleton && split.addr)) {
			struct dwarf_unit *unit =
				unit_of(object, type == DW_UT_compile ? &root : &split);

			unit->listed = handle;
			return unit;
		}
	}
	return NULL;
}

/* .debug_aranges would be quicker, but clang leaves it out. */
static void find_unit_ranges(struct object *object, struct units *units)
{
	Dwarf *dwarf = object_dwarf(object, IGNORE_ERROR);
	Dwarf_Addr base, start, end;
	Dwarf_Die root;

	for (Dwarf_CU *unit = NULL;
	     dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&root, at, &base, &start, &end)) > 0;) {
			if (start < end && object_section_at(object, start))
				vec_push(&units->ranges,
					 (struct unit_range){ { start, end }, root });
		}
	}
	vec_sort_by(&units->ranges, range.start);
	units->has_ranges = true;
}

struct dwarf_unit *unit_at(struct object *object, u64 address)
{
	struct units *units = units_of(object);

	if (!units->has_ranges)
		find_unit_ranges(object, units);
	size_t low = vec_partition_point(each, &units->ranges, each->range.start <= address);

	if (!low || address >= units->ranges.items[low - 1].range.end)
		return NULL;

	Dwarf_Die *root = &units->ranges.items[low - 1].root, split = {};
	u8 type = 0;

	dwarf_cu_info(root->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	return unit_of(object, type == DW_UT_skeleton && split.cu ? &split : root);
}

static void add_file_name(const struct dwarf_unit *unit, const char *path, struct text *text)
{
	size_t length = strlen(unit->folder);
	bool is_below = length && starts_with(path, unit->folder) && path[length] == '/';

	if (object_kind(unit->object) != OBJECT_PROGRAM) {
		text_add_tidy_path(text, is_below ? path + length + 1 : path);
	} else if (path[0] == '/' || is_below || !length) {
		text_add_tidy_path(text, path);
	} else {
		AUTO_FREE char *joined = xasprintf("%s/%s", unit->folder, path);

		text_add_tidy_path(text, joined);
	}
}

static const char *intern_path(struct dwarf_unit *unit, const char *path)
{
	struct units *units = units_of(unit->object);
	AUTO_TEXT struct text tidy = {};

	add_file_name(unit, path, &tidy);

	const char *name = map_get(&units->files, text_string(&tidy));

	if (!name) {
		name = arena_strdup(object_arena(unit->object), text_string(&tidy));
		*map_put(&units->files, name) = (void *)name;
	}
	return name;
}

/* The same for a string of libdw's, which stays where it is. */
static const char *intern_file(struct dwarf_unit *unit, const char *path)
{
	if (!path)
		return NULL;

	void **name = map_put_number(&units_of(unit->object)->files_by_pointer, (uintptr_t)path);

	return *name = *name ?: (void *)intern_path(unit, path);
}

static struct bytes bytes_from(struct bytes bytes, u64 offset)
{
	return offset < bytes.size ? (struct bytes){ bytes.start + offset, bytes.size - offset } :
				     (struct bytes){};
}

/* Gives scan_files() the header of the unit's line table. One that has none counts as unread. */
static bool scan_unit_files(struct dwarf_unit *unit,
			    bool (*accepts)(const char *folder, const char *name, void *data),
			    void *data)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(unit->root.cu);
	struct scan_strings strings = { dwarf_section(dwarf, ".debug_str"),
					dwarf_section(dwarf, ".debug_line_str") };
	struct bytes table = bytes_from(dwarf_section(dwarf, ".debug_line"),
					die_number(&unit->root, DW_AT_stmt_list, UINT64_MAX));

	return !table.size || scan_files(table, &strings, accepts, data);
}

static const char *join_file(const char *folder, const char *name, struct text *path)
{
	if (name[0] != '/' && folder[0])
		text_printf(path, "%s/", folder);
	text_add_string(path, name);
	return text_string(path);
}

static bool note_file(const char *folder, const char *name, void *unit)
{
	vec_push(&((struct dwarf_unit *)unit)->files, (struct unit_file){ folder, name, NULL });
	return false;
}

/* libdw decodes a unit's whole line table to give the name of one file. This reads the header. */
static const char *find_in_header(struct dwarf_unit *unit, u64 index)
{
	Dwarf_Half version = 0;
	u8 type = 0;

	if (!unit->has_files) {
		dwarf_cu_info(unit->root.cu, &version, &type, NULL, NULL, NULL, NULL, NULL);
		if (version < 5 || type != DW_UT_compile || !unit->is_from_gcc ||
		    scan_unit_files(unit, note_file, unit))
			vec_free(&unit->files);
		unit->has_files = true;
	}
	if (index >= unit->files.count)
		return NULL;

	struct unit_file *file = &unit->files.items[index];
	AUTO_TEXT struct text path = {};

	if (!file->path)
		file->path = intern_path(unit, join_file(file->folder, file->name, &path));
	return file->path;
}

/* dwarf_decl_file() takes file 0 for none, although from DWARF 5 it is the unit's own. */
const char *die_file(struct object *object, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Files *files;
	Dwarf_Word index;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &index))
		return NULL;
	struct dwarf_unit *unit = unit_from(object, found.cu);
	const char *name = find_in_header(unit, index);

	if (name || dwarf_getsrcfiles(&unit->root, &files, NULL))
		return name;
	const char *path = dwarf_filesrc(files, index, NULL, NULL);

	return path && streq(path, "???") ? NULL : intern_file(unit, path);
}

const struct rows *unit_rows(struct dwarf_unit *unit)
{
	const char *path = NULL;
	struct row row = {};
	Dwarf_Lines *lines = NULL;
	size_t count = 0;

	if (unit->has_rows || dwarf_getsrclines(&unit->root, &lines, &count))
		count = 0;
	unit->has_rows = true;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		Dwarf_Addr address;
		bool is_end = true;

		if (dwarf_lineendsequence(line, &is_end) || is_end ||
		    dwarf_lineaddr(line, &address))
			continue;
		if (path != dwarf_linesrc(line, NULL, NULL)) {
			path = dwarf_linesrc(line, NULL, NULL);
			row.file = intern_file(unit, path);
		}
		row.view = unit->rows.count && address == row.address ? row.view + 1 : 0;
		row.address = address;
		dwarf_lineno(line, &row.line);
		dwarf_linecol(line, &row.column);
		dwarf_linebeginstatement(line, &row.is_statement);
		dwarf_lineprologueend(line, &row.ends_prologue);
		vec_push(&unit->rows, row);
	}
	return &unit->rows;
}

size_t rows_search(const struct rows *rows, u64 address)
{
	return vec_partition_point(row, rows, row->address < address);
}

struct bytes dwarf_section(Dwarf *dwarf, const char *name)
{
	Elf *elf = dwarf_getelf(dwarf);
	size_t names = 0, length = strlen(name + 1);
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *found = gelf_getshdr(section, &header) ?
					    elf_strptr(elf, names, header.sh_name) :
					    NULL;

		if (!found || found[0] != '.')
			continue;
		found += found[1] == 'z' ? 2 : 1;
		if (!starts_with(found, name + 1) ||
		    (found[length] && !streq(found + length, ".dwo")))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);

		if (data && data->d_buf)
			return (struct bytes){ data->d_buf, data->d_size };
	}
	return (struct bytes){};
}

bool unit_scan(Dwarf_Die *root, struct scan_records *records)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(root->cu);
	struct scan_input input = { .root = dwarf_cuoffset(root) };
	Dwarf_Off start = dwarf_dieoffset(root) - input.root, end, abbreviations;
	Dwarf_Half version = 0;
	u64 signature;
	u8 type = 0;

	records->count = 0;
	dwarf_cu_info(root->cu, &version, &type, NULL, NULL, NULL, NULL, NULL);
	bool is_old_type_unit = version < 5 && (type == DW_UT_type || type == DW_UT_split_type);
	struct bytes rest = bytes_from(
		dwarf_section(dwarf, is_old_type_unit ? ".debug_types" : ".debug_info"), start);

	if (dwarf_next_unit(dwarf, start, &end, NULL, NULL, NULL, &input.address_size,
			    &input.offset_size, is_old_type_unit ? &signature : NULL, NULL))
		return false;
	/* In a package, this differs from what the unit's header says. */
	dwarf_cu_die(root->cu, &(Dwarf_Die){}, NULL, &abbreviations, NULL, NULL, NULL, NULL);
	input.version = version;
	input.unit = (struct bytes){ rest.start, MIN(rest.size, end - start) };
	input.abbreviations = bytes_from(dwarf_section(dwarf, ".debug_abbrev"), abbreviations);
	input.string_offsets = dwarf_section(dwarf, ".debug_str_offsets");
	return scan_unit(&input, records);
}

bool unit_die(Dwarf_Die *root, u32 distance, Dwarf_Die *die)
{
	return dwarf_die_addr_die(dwarf_cu_getdwarf(root->cu), (u8 *)root->addr + distance, die) &&
	       die->cu == root->cu;
}

void unit_find_functions(struct dwarf_unit *unit)
{
	AUTO_VEC struct scan_records records = {};
	Dwarf_Die die;

	if (!unit->has_functions)
		unit_scan(&unit->root, &records);
	unit->has_functions = true;
	vec_for_each(record, &records) {
		if (record->kind == SCAN_FUNCTION && unit_die(&unit->root, record->die, &die))
			vec_push_in(object_arena(unit->object), &unit->functions, die);
		if (record->kind == SCAN_CODELESS && unit_die(&unit->root, record->die, &die))
			vec_push_in(object_arena(unit->object), &unit->codeless, die);
	}
}

bool source_file_matches(const char *pattern, const char *path)
{
	bool has_wildcard = is_glob(pattern);

	while (starts_with(pattern, "./"))
		pattern += strlen("./");
	for (const char *rest = path;; rest++) {
		if (has_wildcard ? glob_matches(pattern, rest) : streq(pattern, rest))
			return true;
		if (!(rest = strchr(rest, '/')))
			return false;
	}
}

struct file_search {
	const struct dwarf_unit *unit;
	const char *pattern;
	const char *ending; /* what a matching name must end with */
};

static bool accepts_file(const char *folder, const char *name, void *data)
{
	const struct file_search *search = data;

	if (!ends_with(name, search->ending))
		return false;
	AUTO_TEXT struct text path = {}, tidy = {};

	add_file_name(search->unit, join_file(folder, name, &path), &tidy);
	return source_file_matches(search->pattern, text_string(&tidy));
}

bool unit_mentions_file(struct dwarf_unit *unit, const char *pattern)
{
	struct file_search search = { unit, pattern, pattern + strlen(pattern) };

	while (search.ending > pattern && !strchr("/*?]", search.ending[-1]))
		search.ending--;
	return scan_unit_files(unit, accepts_file, &search);
}

/* Steps from @parent to the child that is, or holds, @wanted. */
static bool step_towards(struct object *object, Dwarf_Die *parent, const Dwarf_Die *wanted)
{
	void **known = map_put_number(&units_of(object)->children, (uintptr_t)parent->addr);
	struct dies *children = *known;

	/* A namespace may have any number of members, so they are listed once and then searched. */
	if (!children) {
		*known = children = arena_new(object_arena(object), struct dies);
		die_for_each_child(child, parent)
			vec_push_in(object_arena(object), children, *child);
	}

	size_t low = vec_partition_point(child, children, child->addr <= wanted->addr);

	if (low)
		*parent = children->items[low - 1];
	return low > 0;
}

const char *die_qualified_name(struct object *object, Dwarf_Die *die)
{
	AUTO_TEXT struct text name = {};
	Dwarf_Die declaration = *die, at;
	Dwarf_Attribute link;

	for (int i = 0;
	     i < DIE_ORIGIN_LIMIT && (dwarf_attr(&declaration, DW_AT_abstract_origin, &link) ||
				      dwarf_attr(&declaration, DW_AT_specification, &link));
	     i++)
		dwarf_formref_die(&link, &declaration);
	at = unit_of(object, &declaration)->root;
	while (at.addr != declaration.addr && step_towards(object, &at, &declaration)) {
		if (dwarf_diename(&at))
			text_printf(&name, "%s%s", name.length ? "::" : "", dwarf_diename(&at));
	}
	return arena_strdup(object_arena(object), text_string(&name));
}
