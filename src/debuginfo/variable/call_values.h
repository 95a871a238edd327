/*
 * A call's arguments and its result, where the calling convention is what locates them. Where the
 * compiler may have departed from the convention, they have no location.
 */
#pragma once

#include "debuginfo/type/type.h"
#include "debuginfo/variable/location.h"

/* A parameter, at an entry that has DWARF. @is_used: the DWARF gives it some place later on. */
struct location call_locate_parameter(const struct code_site *site, const char *name, bool is_used);

/* Whether the function may have changed the registers in which it got its arguments. */
bool call_is_past_entry(const struct code_site *site);

/* The integer argument number @index, counted from 0; and a type to load it as. */
struct location call_locate_argument(const struct code_site *site, size_t index,
				     const struct type **type);

/* At a return: what the function returns, which is type_void for nothing, and where that is. */
const struct type *call_result_type(const struct code_site *site);
struct location call_locate_result(const struct code_site *site);

/* Whether the first register for results can be taken for the result, whatever type that has. */
bool call_result_is_in_register(const struct code_site *site);
