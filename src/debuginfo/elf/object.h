/*
 * An object: one ELF program, library, kernel or module, together with its separate debug file.
 * Opening one reads only its headers; symbols and DWARF are found when first asked for.
 *
 * Addresses here are the object's own, as linked. A module has none, so its sections are laid end
 * to end and its code, symbols and DWARF are relocated to match; object_section_at() leads back to
 * a section and an offset. Whatever an object returns lasts as long as the object.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/error.h"
#include "base/map.h"
#include "debuginfo/elf/notes.h"

struct object;

enum object_kind {
	OBJECT_PROGRAM, /* or library */
	OBJECT_KERNEL,
	OBJECT_MODULE
};

/*
 * Opens a file, which may be compressed with xz, zstd or gzip. Its debug file is looked for under
 * @sysroot, which may be NULL; @path is taken as it is. See objects.h for finding one by name.
 */
struct object *object_open(const char *path, const char *sysroot, struct error *error);

/* The same for a descriptor, which the object then owns, and for a copy of @bytes (the vDSO). */
struct object *object_open_descriptor(int fd, const char *path, const char *sysroot,
				      struct error *error);
struct object *object_open_memory(const void *bytes, size_t size, const char *name,
				  struct error *error);
void object_close(struct object *object);

enum object_kind object_kind(const struct object *object);
const char *object_path(const struct object *object);

/* "kernel", a module's name as the kernel writes it, or the path. */
const char *object_name(const struct object *object);
const struct build_id *object_build_id(const struct object *object);
unsigned object_machine(const struct object *object); /* EM_X86_64 and so on */
bool object_is_64_bit(const struct object *object);

/* Its machine's registers and calling convention; NULL unless it is 64-bit x86 or Arm. */
const struct machine *object_registers(const struct object *object);

/* Whether it is linked to run at its own addresses, as a program that is not PIE is. */
bool object_is_fixed(const struct object *object);

/* The file itself; the descriptor is -1 if it was opened from memory. */
Elf *object_elf(const struct object *object);
int object_descriptor(const struct object *object);

/*
 * The DWARF, in the file or else found by build ID, debuglink or debuginfod. A file whose build ID
 * differs is refused. The error says what to install.
 */
Dwarf *object_dwarf(struct object *object, struct error *error);

/* The file that the DWARF is in, or NULL. */
const char *object_debug_path(struct object *object);

/* Keeps debuginfod out of the search, for a caller that cannot wait for a download. */
void object_stay_offline(struct object *object);

/* The frame rules for @address, from .eh_frame or .debug_frame, to be freed; or NULL. */
Dwarf_Frame *object_frame(struct object *object, u64 address);

struct object_section {
	const char *name;
	u64 address, size;
	const u8 *bytes; /* NULL where no file holds them */
	bool is_code;
};

/* A section by name, or the loaded one that holds @address; or NULL. */
const struct object_section *object_section(struct object *object, const char *name);
const struct object_section *object_section_at(struct object *object, u64 address);

/* The bytes at @address, with how many follow in their section in *@available; or NULL. */
const u8 *object_bytes(struct object *object, u64 address, size_t *available);

/* Between addresses and offsets in the file, through the program headers. */
bool object_file_offset(const struct object *object, u64 address, u64 *offset);
bool object_address_of_offset(const struct object *object, u64 offset, u64 *address);

/* The end of the last segment, which has .bss. Its offset is where the file would have it. */
struct zeroed_data {
	u64 address, offset, size;
};

struct zeroed_data object_zeroed_data(const struct object *object);

enum object_symbol_kind {
	OBJECT_SYMBOL_FUNCTION,
	OBJECT_SYMBOL_IFUNC, /* its address is that of the resolver */
	OBJECT_SYMBOL_DATA,
	OBJECT_SYMBOL_THREAD_LOCAL, /* its address is an offset in the TLS segment */
	OBJECT_SYMBOL_LABEL,	    /* has no type */
};

struct object_symbol {
	const char *name; /* without any @VERSION */
	u64 address, size;
	enum object_symbol_kind kind;
	bool is_global, is_weak;
};

/*
 * The defined symbols, in no order: the file's .symtab, or else the debug file's, or else .dynsym
 * with .gnu_debugdata. A stripped Go program's functions are there too; see go_table.h. In a
 * program, a code symbol with no size or no type gets them where they can be inferred.
 */
const struct object_symbol *object_symbols(struct object *object, size_t *count);

/* The symbol called @name, a global one if there are several; or NULL. */
const struct object_symbol *object_symbol(struct object *object, const char *name);

/* The same, but NULL if symbols at different addresses have that name. It scans all of them. */
const struct object_symbol *object_unique_symbol(struct object *object, const char *name);

/*
 * The symbol that holds @address, or NULL. One with no size reaches to the next in its section. Of
 * aliases, it is the one that a programmer would write.
 */
const struct object_symbol *object_symbol_at(struct object *object, u64 address);

/* The arena for whatever is derived from the object. */
struct arena *object_arena(struct object *object);

/*
 * Data that another module keeps with the object under @name. object_state() gives a slot that is
 * NULL at first. object_data() gives @size bytes that are zero at first, and object_map() a map
 * that is empty at first, both in the object's arena. @destroy may be NULL.
 */
void **object_state(struct object *object, const char *name, void (*destroy)(void *state));
void *object_data(struct object *object, const char *name, size_t size,
		  void (*destroy)(void *data));
struct map *object_map(struct object *object, const char *name);
