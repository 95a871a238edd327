/* Where a Go program keeps the ID of the goroutine that is running. */
#pragma once

#include "debuginfo/elf/object.h"

/* The offset of the ID in the runtime's `g`, from the DWARF or else from the release of Go. */
bool goroutine_find_id(struct object *object, u64 *offset, struct error *error);
