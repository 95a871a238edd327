/* The DWARF back end of the type model. Types last as long as their object. */
#pragma once

#include "debuginfo/elf/object.h"
#include "debuginfo/type/type.h"

/* The types of @object. Its DWARF is not opened until one is sought. */
struct type_source *dwarf_types(struct object *object);

/* The type that @die describes. A function's DIE gives its prototype. */
const struct type *dwarf_type(struct object *object, Dwarf_Die *die);

/* The type of a variable, member or parameter, or what a function returns. */
const struct type *dwarf_type_of(struct object *object, Dwarf_Die *die);
