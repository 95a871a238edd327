/* One ELF file in memory, for the use of object.c: unpacked, and with its debug sections ready. */
#pragma once

#include <gelf.h>

#include "base/vec.h"
#include "debuginfo/elf/object.h"

struct elf_file {
	char *path;
	int fd; /* or -1 */
	Elf *elf;
	GElf_Ehdr header;
	struct build_id build_id;
	size_t section_count, section_names;
	u64 *addresses;	     /* of each section */
	VEC(void *) buffers; /* that were unpacked for it */
};

/* Each returns NULL on failure. The file owns @fd, and @bytes, which came from malloc(). */
struct elf_file *elf_file_open(const char *path, struct error *error);
struct elf_file *elf_file_from_descriptor(int fd, const char *path, struct error *error);
struct elf_file *elf_file_from_memory(void *bytes, size_t size, const char *path,
				      struct error *error);
void elf_file_close(struct elf_file *file);

/* The name of a section, never NULL, with its header. */
const char *elf_file_describe(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header);

/* The section called @name, and its contents; or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
Elf_Data *elf_file_data(const struct elf_file *file, const char *name);
bool elf_file_has_dwarf(const struct elf_file *file);

/* Gives the sections of a module's debug file the addresses that they have in @model. */
void elf_file_lay_out_like(struct elf_file *file, const struct elf_file *model);

/* The address of a symbol; @extended_index stands in for a section index that does not fit. */
u64 elf_file_symbol_address(const struct elf_file *file, const GElf_Sym *symbol,
			    Elf32_Word extended_index);

/* Applies a module's relocations to @bytes, which hold section number @index. */
void elf_file_relocate(const struct elf_file *file, size_t index, u8 *bytes, size_t size);

/* Unpacks and relocates the debug sections, and opens them. Call it once. */
Dwarf *elf_file_open_dwarf(struct elf_file *file, struct error *error);
