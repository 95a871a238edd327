/* IR that walks over what a standard string, sequence or option holds. */
#pragma once

#include "debuginfo/type/standard.h"
#include "provider/place/place.h"

struct elements {
	struct access *access;
	struct ir_block *faulted; /* as for place_fetch() */
	struct standard_type standard;
	struct place container;

	struct operand base;  /* the address of the elements, of their blocks, or of a list's end */
	struct operand count; /* not of a list */
	struct operand skipped, capacity; /* of a ring, or of blocks */
	struct operand index, node;	  /* registers */
};

/*
 * Reads the container, of which @elements has the first four members. False if a part that this
 * needs is optimised out.
 */
bool elements_open(struct elements *elements);

/* Whether the elements are next to each other at .base. */
bool elements_are_contiguous(const struct elements *elements);

/* The steps of a loop: leaving it for @end if there are no more, the element, and going on. */
void elements_test(struct elements *elements, struct ir_block *end);
struct place elements_current(struct elements *elements);
void elements_advance(struct elements *elements);
