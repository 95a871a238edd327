/*
 * Where a value is at a code site, as plain data: a few pieces, each a tree of terms over the
 * registers and memory. The DWARF stack machine has been run already, as far as it can be.
 */
#pragma once

#include "debuginfo/code/site.h"
#include "ir/ir.h"

enum term_kind {
	TERM_CONSTANT,
	TERM_REGISTER,	     /* .number is as in arch/registers.h */
	TERM_ENTRY_REGISTER, /* its value when the site's body was entered */
	TERM_VECTOR,  /* the low word of xmm or v register .number; see location.with_vectors */
	TERM_ADDRESS, /* .number is an address of the object, which moves when that is loaded */
	TERM_THREAD_LOCAL, /* the address of offset .number in the object's thread-local block */
	TERM_READ,	   /* .number bytes at .a, zero-extended */
	TERM_BINARY,	   /* .a .opcode .b; the sum of anything and a constant has that in .b */
	TERM_CHOICE,	   /* .a ? .b : .c */
};

struct term {
	enum term_kind kind;
	enum ir_opcode opcode;
	u64 number;
	const struct term *a, *b, *c;
	u32 size; /* of the tree, which is bounded */
};

/* These fold constants. A NULL operand, or too large a tree, gives NULL. */
const struct term *term_leaf(struct arena *arena, enum term_kind kind, u64 number);
const struct term *term_read(struct arena *arena, const struct term *address, unsigned size);
const struct term *term_binary(struct arena *arena, enum ir_opcode opcode, const struct term *a,
			       const struct term *b);
const struct term *term_offset(struct arena *arena, const struct term *base, s64 offset);
const struct term *term_choice(struct arena *arena, const struct term *condition,
			       const struct term *then, const struct term *otherwise);

bool term_has(const struct term *term, enum term_kind kind);

/* Whether it is a register, with or without a constant added. */
bool term_is_register_offset(const struct term *term, u64 *number, s64 *offset);

struct location_piece {
	const struct term *term; /* NULL if this piece is optimised out */
	bool is_in_memory;	 /* the term is its address, not its value */
	u32 bit_size;		 /* 0 for a piece that is the whole */
};

/* With no pieces, the value is unavailable. */
struct location {
	VEC(struct location_piece) pieces;
	bool is_in_vector_register; /* the reason that it is unavailable */

	/* All the pieces, for a handler that can read vector registers; or NULL if none is in one.
	 */
	const struct location *with_vectors;
};

/* Whether any piece is there. */
bool location_exists(const struct location *location);

/* A value that is in one piece. */
struct location location_whole(struct arena *arena, const struct term *term, bool is_in_memory);

/* Adds a piece, in the object's arena. */
void location_add(struct location *location, struct object *object, const struct term *term,
		  bool is_in_memory, u32 bit_size);

/*
 * Evaluates a DWARF expression, which is from @attribute, at @site. For a global, a site that has
 * only .object will do.
 */
struct location location_evaluate(const struct code_site *site, Dwarf_Attribute *attribute,
				  const Dwarf_Op *operations, size_t count);

/* As dwarf_attr(), for an attribute that holds a location. */
Dwarf_Attribute *location_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute);

/* The location of a DW_AT_const_value. */
struct location location_of_constant(struct object *object, Dwarf_Attribute *attribute);

/* The canonical frame address: the caller's stack pointer before the call. NULL if unknown. */
const struct term *location_frame_address(const struct code_site *site);
