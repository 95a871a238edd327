/*
 * Reads raw DWARF for the two jobs that must look at all of it: finding the DIEs that belong in the
 * index, and listing the files that a unit mentions. It is many times faster than libdw, because it
 * steps over most DIEs at a size worked out beforehand. Any bytes are safe to scan.
 */
#pragma once

#include "base/vec.h"

struct bytes {
	const u8 *start;
	size_t size;
};

struct scan_input {
	struct bytes unit;	     /* from its header on */
	size_t root;		     /* where in that its first DIE is */
	struct bytes abbreviations;  /* from the unit's own on */
	struct bytes string_offsets; /* the whole section; may be empty */
	u8 version, address_size, offset_size;
};

enum scan_kind {
	SCAN_FUNCTION, /* one that has code */
	SCAN_INLINE,
	SCAN_VARIABLE, /* outside any function, and with a location or a value */
	SCAN_STRUCT,   /* this and the other types are definitions */
	SCAN_UNION,
	SCAN_ENUM,
	SCAN_TYPEDEF, /* or a base type */
	SCAN_ENUMERATOR,
	SCAN_NAMESPACE,
	SCAN_CODELESS, /* a function that is defined, but was neither compiled nor inlined */
	SCAN_NOTHING
};

enum {
	SCAN_NO_PARENT = -1
};

struct scan_record {
	enum scan_kind kind;
	u32 die;    /* its distance from the unit's first DIE */
	s32 parent; /* the nearest record around it that is not SCAN_INLINE or SCAN_CODELESS */
	u32 name;   /* one more than its name's offset in .debug_str; else 0 */
	u32 origin; /* of a SCAN_INLINE: equal for copies of one function in the unit; else 0 */
};

struct scan_records VEC_OF(struct scan_record);

/* Replaces @records, which grow on the C heap. On damage it fails, and keeps what came before. */
bool scan_unit(const struct scan_input *input, struct scan_records *records);

struct scan_strings {
	struct bytes strings, line_strings; /* .debug_str and .debug_line_str */
};

/*
 * Whether @accepts returns true for any file in the header of the line table at @table. It is also
 * true when the header cannot be read.
 */
bool scan_files(struct bytes table, const struct scan_strings *strings,
		bool (*accepts)(const char *folder, const char *name, void *data), void *data);
