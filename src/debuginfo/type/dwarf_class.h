/* What the Itanium C++ ABI makes of a class, worked out from its DWARF. */
#pragma once

#include "debuginfo/dwarf/unit.h"
#include "debuginfo/type/type.h"

enum class_passing dwarf_class_passing(Dwarf_Die *class);

/* The .virtual_slot of a virtual base, from the expression that locates it; 0 for any other. */
u32 dwarf_class_virtual_slot(const Dwarf_Op *operations, size_t count);
