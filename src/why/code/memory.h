/*
 * The running kernel's symbols, code and constants. Each page is read once, so code that was read
 * before a kprobe went into it stays as it was.
 */
#pragma once

#include "base/map.h"
#include "path/kernel/kcore.h"
#include "symbols/kernel.h"

struct code_symbol {
	const char *name;
	const char *module; /* NULL for the kernel itself */
	u64 start, size;
	bool is_cold; /* it is the cold part of a function */
};

struct kernel_memory {
	struct arena arena;
	struct kernel_names *names;
	struct kcore core;
	struct map pages, symbols;
	u64 constants_start, constants_end;

	struct map procedures;		 /* for procedure.c */
	struct map fixups, fixup_tables; /* for fixups.c */
};

/* Close it after a failure too. */
bool kernel_memory_open(struct kernel_memory *memory, struct error *error);
void kernel_memory_close(struct kernel_memory *memory);

/* The symbol that holds @address, or NULL. It lasts as long as @memory. */
const struct code_symbol *kernel_memory_symbol(struct kernel_memory *memory, u64 address);

/* Whether two symbols are one function, or a function and its cold part. */
bool code_symbols_are_one(const struct code_symbol *a, const struct code_symbol *b);

/* Gives how many of the bytes it could read. */
size_t kernel_memory_read(struct kernel_memory *memory, u64 address, void *bytes, size_t size);

/* Reads a number, if it lies in data that never changes once the kernel has booted. */
bool kernel_memory_constant(struct kernel_memory *memory, u64 address, unsigned size, u64 *number);
