/*
 * The running kernel's symbols. The kernel takes about 80 ms to list them all, so ask only when a
 * script needs them, and use kallsyms_address() for one symbol.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"

struct kernel_symbol {
	u64 address;
	const char *name;
	const char *module; /* NULL for the kernel itself; "bpf" for a BPF program */
	char kind;	    /* nm's letter */
	const struct kernel_symbol *namesake; /* see kallsyms_find() */
};

struct kernel_symbols VEC_OF(const struct kernel_symbol *);

struct kallsyms {
	VEC(struct kernel_symbol) symbols; /* by address, and then as the kernel lists them */
	struct text text;
	struct map by_name;
	struct kernel_symbols suffixed; /* the code whose name has a dot, once .by_name is filled */
};

/* Reads /proc/kallsyms, or a file of its form such as System.map. Hidden addresses are an error. */
bool kallsyms_read(struct kallsyms *kallsyms, const char *path, struct error *error);
void kallsyms_free(struct kallsyms *kallsyms);

/* The running kernel's, read at the first call and shared by all callers; or NULL. */
struct kallsyms *kallsyms_running(struct error *error);

/* The first symbol called @name, or NULL. The others follow through .namesake. */
const struct kernel_symbol *kallsyms_find(struct kallsyms *kallsyms, const char *name);

/* Adds the code called @name, with or without a suffix such as ".isra.0", in order of address. */
void kallsyms_find_code(struct kallsyms *kallsyms, const char *name, struct kernel_symbols *found);

/* The first symbol at the highest address that is not above @address, or NULL. */
const struct kernel_symbol *kallsyms_at(const struct kallsyms *kallsyms, u64 address);

/* Whether each CPU has a copy of @symbol. Its address is then a per-CPU pointer. */
bool kallsyms_is_per_cpu(struct kallsyms *kallsyms, const struct kernel_symbol *symbol);

/* The address of the running kernel's first @name. It reads no further, so "_stext" is quick. */
bool kallsyms_address(const char *name, u64 *address, struct error *error);

static inline bool kernel_symbol_is_code(const struct kernel_symbol *symbol)
{
	return strchr("tTwW", symbol->kind) != NULL;
}
