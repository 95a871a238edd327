/*
 * Compilation units: their file names, line tables and functions. Each part is read when it is
 * first needed, and lasts as long as the object.
 */
#pragma once

#include "debuginfo/dwarf/die.h"
#include "debuginfo/dwarf/scanner.h"
#include "debuginfo/elf/object.h"

/* Several statements can begin at one address. GCC numbers them, and calls the numbers views. */
enum {
	VIEW_LAST = INT32_MAX
};

struct row {
	u64 address;
	const char *file; /* equal names are equal pointers */
	int line, column;
	u32 view;
	bool is_statement, ends_prologue;
};

struct rows VEC_OF(struct row);

enum language {
	LANGUAGE_C,
	LANGUAGE_ASSEMBLY,
	LANGUAGE_GO,
	LANGUAGE_CPLUSPLUS,
	LANGUAGE_OTHER
};

struct unit_file {
	const char *folder, *name; /* as the line table has them */
	const char *path;	   /* NULL until it is asked for */
};

struct dwarf_unit {
	struct object *object;
	Dwarf_Die root;	  /* of split DWARF, the one in the .dwo file */
	Dwarf_CU *listed; /* the skeleton of split DWARF; set by unit_next() */
	const char *name, *folder;
	enum language language;
	bool is_from_gcc;
	bool is_optimised; /* known only where the compiler recorded its options */

	bool has_rows, has_files, has_functions;
	VEC(struct unit_file) files;
	struct rows rows;
	VEC(Dwarf_Die) functions, codeless;
};

/* The unit that holds @die, and the one whose code holds @address or else NULL. */
struct dwarf_unit *unit_of(struct object *object, Dwarf_Die *die);
struct dwarf_unit *unit_at(struct object *object, u64 address);

/* The unit after @previous, or with NULL the first; NULL after the last. */
struct dwarf_unit *unit_next(struct object *object, const struct dwarf_unit *previous);

/* The line table, by address and then view. */
const struct rows *unit_rows(struct dwarf_unit *unit);

/* The index of the first row at or after @address. */
size_t rows_search(const struct rows *rows, u64 address);

/* Fills in .functions: those that have code, however deeply they are nested; and .codeless. */
void unit_find_functions(struct dwarf_unit *unit);

/* Runs the scanner over the unit that begins with @root. */
bool unit_scan(Dwarf_Die *root, struct scan_records *records);

/* The DIE at a scan_record's distance from @root. */
bool unit_die(Dwarf_Die *root, u32 distance, Dwarf_Die *die);

/* Whether the unit's line table may name a file that matches; much faster than reading it. */
bool unit_mentions_file(struct dwarf_unit *unit, const char *pattern);

/* Whether @pattern matches all of @path, or all that follows one of its slashes. */
bool source_file_matches(const char *pattern, const char *path);

/* The contents of a section such as ".debug_loc", or of ".debug_loc.dwo" in a .dwo file. */
struct bytes dwarf_section(Dwarf *dwarf, const char *name);

/* A file attribute, as an absolute path in a program and from the top of the tree in a kernel. */
const char *die_file(struct object *object, Dwarf_Die *die, unsigned attribute);

/* The name with its namespaces and classes: "shapes::Square::area". */
const char *die_qualified_name(struct object *object, Dwarf_Die *die);
