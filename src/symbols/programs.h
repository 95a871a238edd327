/*
 * The BPF programs in the kernel. They come and go too often for kallsyms to be read again, and it
 * does not say where they end.
 */
#pragma once

#include "base/vec.h"
#include "symbols/kernel.h"

/* A zeroed one is empty. */
struct loaded_programs {
	VEC(struct kernel_name) functions;
	struct arena arena;
	u64 listed_ns;
};

/* The program that holds @address, or NULL. It lasts until the next call with @programs. */
const struct kernel_name *loaded_programs_find(struct loaded_programs *programs, u64 address);
void loaded_programs_free(struct loaded_programs *programs);
