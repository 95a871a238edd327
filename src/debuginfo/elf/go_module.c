#include "debuginfo/elf/go_module.h"

#include <gelf.h>

#include "base/reader.h"

/* Fields of the runtime's moduledata, in words. */
enum {
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA_1_20 = 40,
	MODULE_WORDS = 48,
};

enum {
	WORD = 8,
	HEADER_TEXT = 24,  /* in bytes */
	HEADER_LIMIT = 16, /* how many are tried, since each takes a search */
};

/* Some linkers leave a pointer of a PIE as 0, and put its value only in its relocation. */
static void read_relocations(struct go_module *module)
{
	const struct object_section *section = object_section(module->object, ".rela.dyn") ?:
						       object_section(module->object, ".rela");
	u32 relative = object_machine(module->object) == EM_X86_64 ? R_X86_64_RELATIVE :
								     R_AARCH64_RELATIVE;
	Elf64_Rela entry;

	if (module->has_relocations)
		return;
	module->has_relocations = true;
	for (u64 at = 0; section && section->bytes && at + sizeof(entry) <= section->size;
	     at += sizeof(entry)) {
		memcpy(&entry, section->bytes + at, sizeof(entry));
		if (ELF64_R_TYPE(entry.r_info) == relative)
			*map_put_number(&module->relocations, entry.r_offset) =
				(void *)entry.r_addend;
	}
}

u64 go_module_pointer(struct go_module *module, u64 address)
{
	size_t available;
	const u8 *bytes = object_bytes(module->object, address, &available);
	u64 value = 0;

	if (available >= sizeof(value))
		memcpy(&value, bytes, sizeof(value));
	if (value)
		return value;
	read_relocations(module);
	return (uintptr_t)map_get_number(&module->relocations, address);
}

static bool read_header(struct go_module *module, const struct object_section *section, u64 offset)
{
	struct reader reader = { section->bytes + offset, section->bytes + section->size, false };
	u64 *parts[] = { &module->names, &module->units, &module->files, &module->values,
			 &module->functions };

	module->format = reader_number(&reader, 4);
	if (module->format != GO_FORMAT_1_16 && module->format != GO_FORMAT_1_18 &&
	    module->format != GO_FORMAT_1_20)
		return false;
	module->address = section->address + offset;
	module->bytes = section->bytes + offset;
	module->size = section->size - offset;
	module->quantum = object_machine(module->object) == EM_X86_64 ? 1 : 4;
	if (reader_number(&reader, 2) || reader_number(&reader, 1) != module->quantum ||
	    reader_number(&reader, 1) != WORD)
		return false;
	module->function_count = reader_number(&reader, WORD);
	reader_skip(&reader, module->format == GO_FORMAT_1_16 ? WORD : 2 * WORD);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		*parts[i] = reader_number(&reader, WORD);
		if (*parts[i] >= module->size || *parts[i] < (i ? *parts[i - 1] : 1))
			return false;
	}
	return !reader.failed && module->function_count &&
	       module->function_count < (module->size - module->functions) / WORD;
}

static bool is_module_data(struct go_module *module, u64 address)
{
	return go_module_pointer(module, address + MODULE_NAMES * WORD) ==
	       module->address + module->names;
}

/* The runtime's moduledata begins with pointers to the table and to its names. */
static u64 find_module_data(struct go_module *module)
{
	const struct object_section *section = object_section(module->object, ".go.module") ?:
						       object_section(module->object, ".noptrdata");

	for (u64 at = 0; section && section->bytes && at + WORD <= section->size; at += WORD) {
		if (!memcmp(section->bytes + at, &module->address, WORD) &&
		    is_module_data(module, section->address + at))
			return section->address + at;
	}
	read_relocations(module);
	map_for_each(entry, &module->relocations) {
		if ((uintptr_t)entry->value == module->address &&
		    is_module_data(module, entry->number))
			return entry->number;
	}
	return 0;
}

/*
 * Finds the base of the functions' data in the moduledata at @data. From Go 1.26 the order of the
 * fields changes with no new format number. That release also cleared the header's text address and
 * moved the data into the table, so the field is then the one that points into the table.
 */
static u64 find_function_data(struct go_module *module, u64 data)
{
	if (module->format == GO_FORMAT_1_18)
		return go_module_pointer(module, data + MODULE_FUNCTION_DATA_1_18 * WORD);
	if (go_module_pointer(module, module->address + HEADER_TEXT))
		return go_module_pointer(module, data + MODULE_FUNCTION_DATA_1_20 * WORD);
	for (u64 field = MODULE_FUNCTION_DATA_1_20; field < MODULE_WORDS; field++) {
		u64 address = go_module_pointer(module, data + field * WORD);

		if (address - module->address < module->size)
			return address;
	}
	return 0;
}

/* A program may embed another's table as data. Only its own is pointed to by a moduledata. */
static bool find_bases(struct go_module *module)
{
	u64 data = find_module_data(module);

	if (data && module->format != GO_FORMAT_1_16) {
		module->text = go_module_pointer(module, data + MODULE_TEXT * WORD);
		module->function_data = find_function_data(module, data);
	}
	return data != 0;
}

bool go_module_find(struct object *object, struct go_module *module)
{
	/* An external linker merges the table of a PIE into the last of these. */
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	unsigned machine = object_machine(object), tries = 0;

	module->object = object;
	if (!object_is_64_bit(object) || (machine != EM_X86_64 && machine != EM_AARCH64) ||
	    !object_section(object, ".noptrdata"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		const struct object_section *section = object_section(object, homes[i]);

		for (u64 at = 0; section && section->bytes && at < section->size; at += WORD) {
			if (read_header(module, section, at) && tries++ < HEADER_LIMIT &&
			    find_bases(module))
				return true;
		}
	}
	return false;
}
