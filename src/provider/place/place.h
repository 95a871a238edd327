/*
 * Places: where a C object of the traced program is, and the IR that reaches it. A script's
 * `$a->b[i]` is a place from a provider, two steps, and a load. A function here that fails says why
 * in access->error; the IR that it wrote is then harmless.
 */
#pragma once

#include "debuginfo/type/type.h"
#include "provider/provider.h"

enum place_kind {
	PLACE_VALUE,  /* .operand is the object itself, and its higher bits are undefined */
	PLACE_MEMORY, /* .operand is its address */
	PLACE_PIECES, /* it is scattered over registers and memory */
};

struct place {
	enum place_kind kind;
	const struct type *type;
	enum address_space space; /* of its address, and of any pointers in it */
	struct operand operand;
	u32 bit_offset; /* where the object starts, in the value, the pieces or the first byte */
	u32 bit_size;	/* of a bit-field; else 0 */
	const struct place_pieces *pieces;
	bool is_cast;		     /* it is the direct result of place_cast() */
	bool is_per_cpu;	     /* .operand is a per-CPU pointer: see place_on_cpu() */
	const char *untyped_because; /* why a global has an address but no type; or NULL */
};

enum piece_kind {
	PIECE_MISSING, /* optimised out */
	PIECE_VALUE,   /* in the low bits of .operand; at most 64 of them */
	PIECE_MEMORY,  /* at the address in .operand */
};

struct place_piece {
	enum piece_kind kind;
	struct operand operand;
	u32 bit_size;
};

/* In the order of the object's bytes. What lies beyond the last is missing. */
struct place_pieces VEC_OF(struct place_piece);

/* For a provider's .variable: a number that the handler has in hand. */
static inline enum lookup found_number(struct operand value, struct place *place)
{
	*place = (struct place){ .kind = PLACE_VALUE, .type = &type_long, .operand = value };
	return LOOKUP_FOUND;
}

/*
 * Steps from a per-CPU variable or pointer to @cpu's copy, which comes before any other step.
 * @offsets is the kernel address of what each CPU adds to such a pointer, or 0 if it is not known.
 */
void place_on_cpu(struct access *access, struct place *place, u64 offsets, struct operand cpu);

/* Steps to `->name`, through a pointer or not, and to `[index]`. */
bool place_member(struct access *access, struct place *place, const char *name);
bool place_index(struct access *access, struct place *place, struct operand index);

/* Steps to `&place`: a PLACE_VALUE that points to it. */
bool place_address(struct access *access, struct place *place);

/* The object as a script's number. An array gives its address; a struct is refused. */
bool place_load(struct access *access, const struct place *place, struct operand *value);

/*
 * Appends the object to @string: at @depth 0 as $$vars shows it, at 1 as `$v$` and at 2 as `$v$$`.
 * What cannot be read or is optimised out shows as such, and raises no error.
 */
void place_append(struct access *access, const struct place *place, unsigned depth,
		  struct operand string);

/* @text(): sets @string to the text of a C string, or of a standard string or sequence of bytes. */
bool place_text(struct access *access, const struct place *place, struct operand string);

/*
 * @cast(@address, @type_name, @module): a PLACE_VALUE that points to the named type. @module is
 * "kernel", a module, a path, any of them with a <header>, or several joined by colons; NULL means
 * that of the site.
 */
bool place_cast(struct access *access, struct operand address, const char *type_name,
		const char *module, struct place *place);

/* @enum(@name, @module) and @sizeof(@type_name, @module). @module is as for a cast. */
bool place_enumerator(struct access *access, const char *name, const char *module, s64 *value);
bool place_type_size(struct access *access, const char *type_name, const char *module, s64 *size);

/*
 * The ID of the goroutine that the thread runs, or 0. The program is the site's if that is Go, and
 * otherwise the target's, which is then read only if @is_in_target.
 */
bool place_goroutine_id(struct access *access, struct operand is_in_target, struct operand *id);
