/*
 * Puts a site of a program where a uprobe works, and so that one call or one run through a line is
 * one hit.
 */
#pragma once

#include "debuginfo/code/site.h"

/* Sets ->refusal unless a uprobe works exactly there. */
void placement_check(struct code_site *site);

/* Moves the site on if it must, and finds its ->repeats; or sets ->refusal. */
void placement_choose(struct code_site *site);

/* What some instructions change. */
struct changes {
	u64 registers; /* a bit for each DWARF number */
	bool memory;
};

/*
 * The first instruction from @address on that takes a uprobe, with what those before it change.
 * It is 0 if control can go elsewhere first.
 */
u64 placement_advance(struct object *object, u64 address, struct changes *changes);

/*
 * How many bytes from @site there is an instruction that the kernel emulates, that runs exactly
 * when the site does, and at which all of @reads is the same; or 0. It is less than @before bytes
 * back, and less than @after bytes on.
 */
s64 placement_find_cheaper(const struct code_site *site, struct changes reads, u64 before,
			   u64 after);

/* Whether the kernel emulates the instruction at @address under a uprobe, and need not step it. */
bool placement_is_emulated(struct object *object, u64 address);
