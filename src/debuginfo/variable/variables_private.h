/* Shared by the files that implement variables.h. */
#pragma once

#include "debuginfo/variable/variables.h"

struct code_variable variable_of_die(struct object *object, Dwarf_Die *die);

/* Go lists a variable `v` that has moved to the heap as a pointer called `&v`. */
static inline bool is_on_heap(struct object *object, Dwarf_Die *die)
{
	return starts_with(dwarf_diename(die) ?: "", "&") &&
	       unit_of(object, die)->language == LANGUAGE_GO;
}

static inline bool has_location_list(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;

	return dwarf_attr(die, DW_AT_location, &attribute) &&
	       dwarf_formblock(&attribute, &block) != 0;
}
