/* Whether C++ passes a class by a hidden reference. */
#include "debuginfo/dwarf_type.h"
