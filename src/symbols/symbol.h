/*
 * Names for the addresses of an object: its symbols as people read them, and its source lines.
 * Addresses are the object's own (see object_address_of_offset()). To name the call that a return
 * address follows, subtract one. Results last as long as the object.
 */
#pragma once

#include "debuginfo/elf/object.h"
#include "debuginfo/name/demangle.h"

enum {
	SYMBOL_INLINE_LIMIT = 32,
};

/* Its name is demangled, and has no version and no control characters. */
struct symbol {
	const char *name;
	u64 start, size;
};

/* The symbol or the PLT stub ("write@plt") that holds @address, or NULL. */
const struct symbol *symbol_at(struct object *object, u64 address);

/* As object_file_offset() and object_address_of_offset(), but .bss counts as part of the file. */
bool symbol_offset_of(struct object *object, u64 address, u64 *offset);
bool symbol_address_of(struct object *object, u64 offset, u64 *address);

/* The first address above @address at which symbol_at() may answer differently; or UINT64_MAX. */
u64 symbol_next_boundary(struct object *object, u64 address);

/* Where the function that holds @address begins, by the unwind data; or else @address itself. */
u64 symbol_function_start(struct object *object, u64 address);

struct symbol_line {
	const char *function; /* or NULL */
	const char *file;     /* or NULL */
	int line;
};

/*
 * Where @address is in the source: first the innermost inlined function, then the call of it, and
 * so on out to the real function. Gives how many of @lines it filled, which is 0 if nothing says.
 */
size_t symbol_lines(struct object *object, u64 address,
		    struct symbol_line lines[static SYMBOL_INLINE_LIMIT]);

/* The file and the line of the first of those. The file is NULL if nothing says. */
struct symbol_line symbol_innermost_line(struct object *object, u64 address);

/* The first address above @address, which is not UINT64_MAX, at which they may differ; or that. */
u64 symbol_next_line(struct object *object, u64 address);

/*
 * Opens the object that has the build ID @id: the file at @path if that still is the one, or else
 * its separate debug file, which has addresses and symbols but no code or file offsets.
 */
struct object *symbol_open_object(const struct build_id *id, const char *path, struct error *error);

/* Opens the vDSO that the running kernel gives to 64-bit processes. */
struct object *symbol_open_vdso(struct error *error);
