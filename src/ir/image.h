/*
 * The heap as it is at compile time: space is allocated here and its initial contents are recorded,
 * to be copied when the real heap exists.
 */
#pragma once

#include "abi/heap.h"
#include "base/diag.h"
#include "base/map.h"
#include "base/vec.h"

enum region {
	REGION_SHARED,
	REGION_PRIVATE
};

struct image_piece {
	ref place;
	size_t size;
	const void *bytes;
};

struct image {
	struct arena *arena;
	u32 string_limit; /* MAXSTRINGLEN */
	u32 string_size;  /* of a place for any string: more, where one can hold a stack's text */
	bool has_cut_literals;
	ref end[2]; /* of each region */
	VEC(struct image_piece) pieces;
	struct map literals, literal_texts;
	VEC(struct span) positions; /* that run-time errors name by index */
	struct map position_indexes;
};

void image_init(struct image *image, struct arena *arena, u32 string_size);

/* Zeroed space. */
ref image_reserve(struct image *image, enum region region, u64 size);

/* The same, on cache lines of its own: for what handlers write. */
ref image_reserve_apart(struct image *image, enum region region, u64 size);

/* Records @bytes as the initial contents of @place. */
void image_write(struct image *image, ref place, const void *bytes, size_t size);
void image_write_string(struct image *image, ref place, const char *text);

/* A shared copy of @bytes. */
ref image_add(struct image *image, const void *bytes, size_t size);

/*
 * The ref of a string constant, and the text of such a ref. Equal texts give equal refs. One that
 * is longer than MAXSTRINGLEN is cut, and gets STRING_CUT.
 */
ref image_literal(struct image *image, const char *text);
const char *image_literal_text(const struct image *image, ref literal);

/* The number, from 1, by which a run-time error names @span. */
u32 image_position(struct image *image, struct span span);
