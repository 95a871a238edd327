/*
 * Before version 0.191, libdw takes a split unit only from a .dwo file that it opens itself. So
 * each unit is shown to it as such a file: a copy of the package in memory, whose section headers
 * are narrowed to that unit's parts while libdw opens it.
 */
#include "debuginfo/elf/package.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/file.h"
#include "base/reader.h"

enum {
	COLUMN_LIMIT = 9
};

/* By the DW_SECT numbers of GNU's index, which is version 2, and of DWARF 5's. */
static const char *const column_names[2][COLUMN_LIMIT] = {
	{ "", ".debug_info.dwo", ".debug_types.dwo", ".debug_abbrev.dwo", ".debug_line.dwo",
	  ".debug_loc.dwo", ".debug_str_offsets.dwo", ".debug_macinfo.dwo", ".debug_macro.dwo" },
	{ "", ".debug_info.dwo", "", ".debug_abbrev.dwo", ".debug_line.dwo", ".debug_loclists.dwo",
	  ".debug_str_offsets.dwo", ".debug_macro.dwo", ".debug_rnglists.dwo" },
};

struct unit_index {
	u32 version, columns, units, slots;
	struct reader signatures, rows, kinds, offsets, sizes;
};

struct dwp {
	struct elf_file *file;
	struct unit_index index;
	int copy;
};

static bool read_index(const Elf_Data *data, struct unit_index *index)
{
	struct reader reader = { data->d_buf, (const u8 *)data->d_buf + data->d_size, false };

	index->version = reader_number(&reader, sizeof(u32));
	index->columns = reader_number(&reader, sizeof(u32));
	index->units = reader_number(&reader, sizeof(u32));
	index->slots = reader_number(&reader, sizeof(u32));
	if (index->columns >= COLUMN_LIMIT)
		return false;
	index->signatures = reader_take(&reader, index->slots * sizeof(u64));
	index->rows = reader_take(&reader, index->slots * sizeof(u32));
	index->kinds = reader_take(&reader, index->columns * sizeof(u32));
	index->offsets = reader_take(&reader, (u64)index->units * index->columns * sizeof(u32));
	index->sizes = reader_take(&reader, (u64)index->units * index->columns * sizeof(u32));
	return !reader.failed && (index->version == 2 || index->version == 5);
}

static u64 item_of(struct reader table, u64 number, unsigned size)
{
	reader_skip(&table, number * size);
	return reader_number(&table, size);
}

/* The row of the unit with @id, from 1; or 0. */
static u32 find_row(const struct unit_index *index, u64 id)
{
	u64 mask = index->slots - 1, step = (id >> 32 & mask) | 1;

	for (u64 i = 0, slot = id & mask; i < index->slots; i++, slot = (slot + step) & mask) {
		u32 row = item_of(index->rows, slot, sizeof(u32));

		if (!row || item_of(index->signatures, slot, sizeof(u64)) == id)
			return row <= index->units ? row : 0;
	}
	return 0;
}

static bool put_header(const struct dwp *package, Elf_Scn *section, const Elf64_Shdr *header)
{
	u64 offset = package->file->header.e_shoff + elf_ndxscn(section) * sizeof(*header);

	return pwrite(package->copy, header, sizeof(*header), (off_t)offset) == sizeof(*header);
}

/* libdw takes a file for no .dwo if it has a section of DWARF whose name does not end so. */
static bool hide_section(const struct dwp *package, const char *name)
{
	Elf_Scn *section = elf_file_section(package->file, name);

	return !section || put_header(package, section, &(Elf64_Shdr){});
}

static bool narrow_to(const struct dwp *package, u32 row)
{
	const struct unit_index *index = &package->index;

	for (u32 column = 0; column < index->columns; column++) {
		u64 kind = item_of(index->kinds, column, sizeof(u32));
		u64 cell = (u64)(row - 1) * index->columns + column;
		Elf_Scn *section = elf_file_section(
			package->file, column_names[index->version == 5][kind % COLUMN_LIMIT]);
		Elf64_Shdr header;

		if (!section || !gelf_getshdr(section, &header) || header.sh_flags & SHF_COMPRESSED)
			return false;
		header.sh_offset += item_of(index->offsets, cell, sizeof(u32));
		header.sh_size = item_of(index->sizes, cell, sizeof(u32));
		if (!put_header(package, section, &header))
			return false;
	}
	return true;
}

/* While libdw looks for the unit, its .dwo file's name reads as the path of the copy. */
static void open_unit(const struct dwp *package, Dwarf_Die *skeleton, Elf_Data *strings)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute) ?:
					 dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
	const Elf_Data original = *strings;
	size_t offset = name - (const char *)original.d_buf;
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", package->copy);

	if (!name || offset >= original.d_size)
		return;
	strings->d_buf = (void *)((uintptr_t)path - offset);
	strings->d_size = offset + strlen(path) + 1;
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, &(Dwarf_Die){}, NULL, NULL, NULL);
	*strings = original;
}

static void open_units(const struct dwp *package, Dwarf *dwarf, Elf_Data *strings)
{
	Dwarf_Die root;
	u8 type;
	u64 id;

	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, NULL) == 0;) {
		if (type != DW_UT_skeleton ||
		    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL))
			continue;

		u32 row = find_row(&package->index, id);

		if (row && narrow_to(package, row))
			open_unit(package, &root, strings);
	}
}

bool package_attach(Dwarf *dwarf, const struct elf_file *file, const char *path)
{
	struct dwp package = { elf_file_open(path, IGNORE_ERROR), .copy = -1 };
	Elf_Data *strings = elf_file_data(file, ".debug_str");
	size_t size = 0;

	if (!package.file)
		return false;

	const Elf_Data *index = elf_file_data(package.file, ".debug_cu_index");
	const char *bytes = elf_rawfile(package.file->elf, &size);

	if (!strings || !index || package.file->header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    !read_index(index, &package.index))
		report_warning("%s is no DWARF package that spile can read", path);
	else if ((package.copy = memfd_create("dwp", MFD_CLOEXEC)) < 0 ||
		 !file_write_all(package.copy, bytes, size) ||
		 !hide_section(&package, ".debug_cu_index") ||
		 !hide_section(&package, ".debug_tu_index"))
		report_warning("cannot copy %s into memory: %s", path, strerror(errno));
	else
		open_units(&package, dwarf, strings);
	close_descriptor(&package.copy);
	elf_file_close(package.file);
	return true;
}
