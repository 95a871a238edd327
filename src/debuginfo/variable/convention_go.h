/* Where Go puts arguments and results, by its "internal ABI specification". */
#pragma once

#include "debuginfo/type/type.h"
#include "debuginfo/variable/location.h"

/* Whether the registers and the caller's stack at @site are still as the call left them. */
bool go_is_at_entry(const struct code_site *site);

/* A parameter at the entry of a function that has DWARF, or a result at its return. */
struct location go_locate_value(const struct code_site *site, const Dwarf_Die *value);

/* The integer argument number @index, counted from 0, at the entry; it needs no DWARF. */
struct location go_locate_argument(const struct code_site *site, size_t index,
				   const struct type **type);

/* Go's DWARF has a piece for each field, and may leave out the padding between them. */
struct location go_pad_pieces(struct object *object, const struct location *location,
			      const struct type *type);
