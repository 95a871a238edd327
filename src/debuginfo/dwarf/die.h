/* Attributes and children of one DIE: a DWARF debugging information entry. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/ranges.h"

enum {
	DIE_ORIGIN_LIMIT = 16 /* links that are followed; damaged DWARF can make a cycle */
};

/* These read attributes, from the DIE or from those that it is a copy or a definition of. */
u64 die_number(Dwarf_Die *die, unsigned attribute, u64 otherwise);
bool die_flag(Dwarf_Die *die, unsigned attribute);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
const char *die_string(Dwarf_Die *die, unsigned attribute); /* "" if there is none */

/* The DIE that @die is a copy of, through any chain of abstract origins; or @die itself. */
Dwarf_Die die_origin(Dwarf_Die die);

/* Adds the address ranges of @die, in the compiler's order. */
void die_ranges(Dwarf_Die *die, struct arena *arena, struct ranges *ranges);

#define die_for_each_child(child, parent)                                                          \
	for (Dwarf_Die child##_, *(child) = dwarf_child(parent, &child##_) ? NULL : &child##_;     \
	     (child); (child) = dwarf_siblingof(child, child) ? NULL : (child))
