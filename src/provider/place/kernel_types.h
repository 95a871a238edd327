/* The BTF of the kernel and its modules, opened once in a session and only when asked for. */
#pragma once

#include "debuginfo/elf/objects.h"
#include "debuginfo/type/btf.h"
#include "provider/place/place.h"

/* The BTF of @module, or with NULL of the kernel itself. NULL if there is none. */
struct btf_file *kernel_btf(struct resolver *resolver, const char *module, struct error *error);

/* Has BTF supply the types that the DWARF of the kernel, or of a module, lacks. */
void kernel_types_add_fallback(struct resolver *resolver, struct object *object);

/* The names of the loaded modules that have BTF. */
const struct names *kernel_btf_modules(struct resolver *resolver);

/* A type of the kernel itself, by a name that type_find_here() takes; from BTF alone. */
const struct type *kernel_type(struct resolver *resolver, const char *name, struct error *error);

/* Whether the kernel's struct @type_name has @member: a feature test with no system call. */
bool kernel_has_member(struct resolver *resolver, const char *type_name, const char *member);

/* The offset of a member, which may be a path such as "a.b", in one of the kernel's structs. */
bool kernel_offset(struct resolver *resolver, const char *type_name, const char *path, u32 *offset);
