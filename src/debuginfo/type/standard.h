/*
 * The strings, sequences and options of the standard libraries of C++, Rust and Go: which types
 * they are, and where they keep what they hold. A type whose members are not the expected ones is
 * not recognised, and so is shown as the struct that it is.
 */
#pragma once

#include "debuginfo/type/type.h"

enum standard_kind {
	STANDARD_TEXT,
	STANDARD_SEQUENCE,
	STANDARD_OPTIONAL, /* C++'s. Rust's is an enum like any other */
};

/* Each comment names what is at the .offsets, in order. All but elements and flags are words. */
enum standard_storage {
	STORAGE_INLINE,	 /* the elements, which fill the rest of the object */
	STORAGE_FLAGGED, /* an element; a byte that says whether it is there */
	STORAGE_COUNTED, /* a pointer to the elements; their number */
	STORAGE_FIXED,	 /* a pointer to .count elements */
	STORAGE_BOUNDED, /* pointers to the first element and past the last */

	STORAGE_PREFIXED, /* a pointer to text, whose length is three words before it */
	STORAGE_SMALL,	  /* libc++'s string, which holds a short text in place of its pointer */

	STORAGE_COUNTED_BITS, /* a pointer to bits; their number */
	STORAGE_BOUNDED_BITS, /* pointers to the first word and the last; the bits in the last */

	STORAGE_RING,	      /* a buffer; its capacity; the first index; the number */
	STORAGE_BOUNDED_RING, /* the same, but the fourth is the index after the last */

	STORAGE_COUNTED_BLOCKS, /* an array of blocks of .count elements; the first index; number */
	STORAGE_BOUNDED_BLOCKS, /* libstdc++'s iterators to the first element and past the last */

	STORAGE_CIRCLE, /* a list's head node, which has two links; the head's link to the next */
	STORAGE_CHAIN,	/* a pointer to the first node of a list with one link in each */
};

struct standard_type {
	enum standard_kind kind;
	enum standard_storage storage;
	u64 offsets[4]; /* in bytes */
	u64 count;
	const struct type *element;
	u64 stride; /* the size of an element; in a list, where in its node it is */
};

bool type_find_standard(const struct type *type, struct standard_type *standard);
