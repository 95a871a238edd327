/* printf formats, cut into pieces once, at compile time. */
#pragma once

#include "abi/format.h"
#include "base/error.h"
#include "base/vec.h"

enum {
	FORMAT_UNSET = -1,
	FORMAT_FROM_ARGUMENT = -2
};

/* Its arguments come in this order: width, precision, value. */
struct format_piece {
	char conversion; /* one of "duoxXpcsmMb", %i being 'd'; or 0 for literal text */
	u32 flags;	 /* enum format_flag */
	int width, precision;
	const char *text; /* literal text, with %% reduced */
};

static inline bool format_reads_memory(const struct format_piece *piece)
{
	return piece->conversion == 'm' || piece->conversion == 'M';
}

/* Whether it shows a run of bytes, and not a number. */
static inline bool format_takes_bytes(const struct format_piece *piece)
{
	return piece->conversion == 's' || format_reads_memory(piece);
}

/* How many arguments it takes. */
static inline u32 format_value_count(const struct format_piece *piece)
{
	return (piece->conversion != 0) + (piece->width == FORMAT_FROM_ARGUMENT) +
	       (piece->precision == FORMAT_FROM_ARGUMENT);
}

struct format {
	VEC(struct format_piece) pieces;
};

/* Adds the pieces of @string to @format. */
bool format_parse(struct arena *arena, const char *string, struct format *format,
		  struct error *error);
