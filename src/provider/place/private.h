/* What the files behind place.h share. */
#pragma once

#include "provider/place/place.h"

/*
 * Loads the bits of a scalar, with its sign extended. A fault jumps to @faulted, or with NULL is a
 * run-time error. False if any of the bits is optimised out.
 */
bool place_fetch(struct access *access, const struct place *place, struct ir_block *faulted,
		 struct operand *value);

/* The place that the pointer at @place points to, given the pointer's @value. */
struct place place_pointee(const struct place *place, struct operand value);

/* The part of @place that @member describes. */
struct place place_part(struct access *access, const struct place *place,
			const struct member *member);

/* Loads the discriminant of a Rust enum as place_fetch() does, in the form of variant_value(). */
bool place_discriminant(struct access *access, const struct place *place, struct ir_block *faulted,
			struct operand *value);
struct operand variant_value(const struct variants *variants, const struct member *variant);

/* Loads a float or a double as place_fetch() does, and gives the bits of a double. */
bool place_fetch_float(struct access *access, const struct place *place, struct ir_block *faulted,
		       struct operand *bits);

/* Appends a double: to six decimals, or in hexadecimal if it is very large or small. */
void append_double(struct ir_builder *builder, struct operand string, struct operand bits);

/* Steps to a virtual base, with faults as for place_fetch(). False unless @place is in memory. */
bool place_virtual_base(struct access *access, struct place *place, const struct member *base,
			struct ir_block *faulted);

/* moved.c: if @type has its member @name elsewhere now, adds the way there to @error. */
void advise_moved_member(const struct type *type, const char *name, struct error *error);
