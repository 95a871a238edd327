/*
 * What is at the places of a recording: names, instructions and source lines. An object's file is
 * opened when first needed and compared with what was recorded. One that has changed is reported
 * once, and then has no names and no instructions.
 */
#pragma once

#include "base/map.h"
#include "debuginfo/elf/objects.h"
#include "path/file/recording.h"
#include "symbols/symbol.h"

struct code;

/* Patterns. An empty list allows everything. */
struct code_filter {
	struct names functions, objects;
};

struct code_object {
	const struct recording_object *recorded;
	const char *name; /* the last part of its path, as one printable word */
	bool is_selected;
};

/* The same in every process that maps its object. */
struct code_function {
	const struct code_object *object;
	const char *name;
	bool is_selected; /* by the patterns for functions alone */
	bool is_stub;	  /* it only leads to another: in a PLT, the lazy binder, or a thunk */
	bool is_fragment; /* the cold part of another */
};

struct code_name {
	const struct code_object *object;     /* or NULL */
	const struct code_function *function; /* or NULL */
	u64 offset;			      /* in the function, or else in the object */
};

/* @objects and @filter must outlive it. Files are looked for under @sysroot, which may be NULL. */
struct code *code_create(const struct recording *recording, struct objects *objects,
			 const char *sysroot, const struct code_filter *filter);
void code_destroy(struct code *code);

/* Whether any object was found changed or missing. */
bool code_is_flawed(const struct code *code);

const struct code_object *code_object(struct code *code, u32 region);
struct code_name code_name(struct code *code, struct path_place place);

/* A made-up function for code with no symbol that is called at @name, named after that place. */
const struct code_function *code_nameless_function(struct code *code, struct code_name name);

bool code_selects(struct code *code, struct path_place place);
bool code_filter_allows_function(const struct code_filter *filter, const char *name);

/* The bytes at @place, with how many follow in *@size; or NULL. */
const u8 *code_bytes(struct code *code, struct path_place place, size_t *size);
bool code_decode(struct code *code, struct path_place place, struct instruction *instruction);

/* The file that describes @place, and the address that it has there; or NULL. */
struct object *code_file(struct code *code, struct path_place place, u64 *address);

/* Its file is NULL if the line is not known. */
struct symbol_line code_line(struct code *code, struct path_place place);
