/*
 * Names for the running kernel's addresses, its modules' included. They come from kallsyms, which
 * already allows for KASLR, and are read again when the modules change.
 */
#pragma once

#include "symbols/symbol.h"

struct kernel_name {
	struct symbol symbol; /* its size reaches to the next symbol */
	const char *module;   /* "kernel" for the kernel itself */
};

struct kernel_names;

struct kernel_names *kernel_names_create(struct error *error);
void kernel_names_destroy(struct kernel_names *names);

/* The symbol that holds @address, or NULL. It lasts until the next call with @names. */
const struct kernel_name *kernel_name_at(struct kernel_names *names, u64 address);

/* All of them, by address; and a number that changes whenever they do. */
const struct kernel_name *kernel_names_all(struct kernel_names *names, size_t *count);
u64 kernel_names_version(const struct kernel_names *names);

/* The object that holds @address, from the debug info, and the address within it; or NULL. */
struct object *kernel_names_object(struct kernel_names *names, u64 address, u64 *own_address);
