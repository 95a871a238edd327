/* Stands in for the DWARF back end until it is there. */
#pragma once

#include "debuginfo/object.h"
#include "debuginfo/type.h"

struct type_source *dwarf_types(struct object *object);
