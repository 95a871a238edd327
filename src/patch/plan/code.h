/*
 * What must be known of a whole file before any of it is patched: its functions, and the places at
 * which control can enter them from afar. It never changes once made, so any thread may read it.
 * Addresses are the file's own.
 */
#pragma once

#include "base/ranges.h"
#include "debuginfo/elf/object.h"

struct patch_section {
	u64 start, end;
	const u8 *bytes;
	u8 *targets; /* a bit for each byte */
};

struct patch_function {
	u64 start, end;
	bool is_go;
	bool is_opaque; /* some ways into it could not be read */
};

struct patch_code {
	int machine;
	bool has_go;
	struct range range; /* that holds all the sections */
	VEC(struct patch_section) sections;
	VEC(struct patch_function) functions; /* by address, and none overlaps another */
	struct ranges sequences; /* restartable ones, which the kernel knows by address */
};

/* It is made at the first call, and lasts as long as @object. */
const struct patch_code *patch_code_of(struct object *object);

/* Each gives the one that holds @address, or NULL. */
const struct patch_section *patch_code_section(const struct patch_code *code, u64 address);
const struct patch_function *patch_code_function(const struct patch_code *code, u64 address);

/* The bytes at @address, with how many follow in their section in *@available; or NULL. */
const u8 *patch_code_bytes(const struct patch_code *code, u64 address, size_t *available);

/*
 * Whether a symbol, a table, a pointer, an exception or a long branch from another function may
 * lead to @address. It errs towards yes. Only x86-64 needs this, so only it has it.
 */
bool patch_code_is_target(const struct patch_code *code, u64 address);

/* In targets_x86.c, for code.c. */
void patch_code_mark(struct patch_code *code, u64 address);
void patch_code_find_targets(struct patch_code *code, struct object *object);
