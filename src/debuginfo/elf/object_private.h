/* The insides of an object, shared by the files that implement object.h and objects.h. */
#pragma once

#include "debuginfo/elf/file.h"

struct object_symbol_table {
	bool loaded;
	bool has_go_functions; /* from Go's own table, as the file had no symbols for them */
	VEC(struct object_symbol) all;
	struct elf_file *embedded; /* .gnu_debugdata */

	/* Building an index costs as much as several scans, so the first few look-ups scan. */
	unsigned name_scans, address_scans;
	struct map by_name;
	VEC(const struct object_symbol *) by_address;
};

struct object_state {
	const char *name;
	void (*destroy)(void *state);
	void *value;
};

struct object {
	struct arena arena;
	enum object_kind kind;
	const char *name, *sysroot;
	struct elf_file *file;
	VEC(struct object_section) sections; /* in the order of the file's, from its first */

	bool offline, searched, opened_dwarf, opened_frames;
	struct elf_file *debug_file;  /* may be .file itself */
	struct elf_file *shared_file; /* what dwz moved out of the debug file */
	Dwarf *dwarf, *shared_dwarf;
	Dwarf_CFI *frames;
	struct error dwarf_error;

	struct object_symbol_table symbols;
	VEC(struct object_state *) states;
};

/* Takes over @file; NULL gives NULL. */
struct object *object_from_file(struct elf_file *file, const char *sysroot);

/* The file with the DWARF, or NULL and a reason in ->dwarf_error. */
struct elf_file *object_debug_file(struct object *object);

/* In object_bounds.c: works out the sizes and kinds that a program's symbols leave out. */
void object_bound_symbols(struct object *object);

void object_free_symbols(struct object *object);

/* In libraries.c: as objects_find_libraries(). @sysroot is "" for none. */
void libraries_find(const struct elf_file *program, const char *sysroot, const char *pattern,
		    struct names *paths, struct arena *arena);
