/*
 * The conversions of printf and sprintf. runtime/format.c includes this to write into a script's
 * string, and output/record.c to write output of any length. Each defines struct sink, and the
 * functions declared first here, which only move bytes.
 *
 * A style and a layout are as in abi/format.h.
 */
#pragma once

#include "abi/format.h"
#include "runtime/platform.h"

struct sink;

/* Writes the low @count bytes of @word, lowest first. Only a single byte can be a NUL. */
INLINE void put_word(const struct sink *sink, u64 word, u64 count);

/* @count is positive. */
INLINE void put_repeated(const struct sink *sink, char byte, u64 count);

/*
 * These take the first @count bytes of the sink's source: as they are, as rt_format_byte() shows
 * them, and to learn how long that would be.
 */
INLINE void put_source(const struct sink *sink, u64 count);
INLINE void put_formatted_source(const struct sink *sink, u64 count, u64 style);
INLINE u64 measure_formatted_source(const struct sink *sink, u64 count, u64 style);

/* Negative if there is none. */
INLINE s64 precision_of(u64 layout)
{
	s64 precision = (s32)(layout >> 32);

	return precision < FORMAT_FIELD_LIMIT ? precision : FORMAT_FIELD_LIMIT;
}

INLINE void put_padding(const struct sink *sink, char byte, s64 count)
{
	if (count > 0)
		put_repeated(sink, byte, count);
}

INLINE void convert_integer(const struct sink *sink, u64 value, u64 style, u64 layout)
{
	u64 prefix = rt_number_prefix(value, style), magnitude = (u8)prefix == '-' ? -value : value;
	s64 digits = (s64)rt_digit_count(magnitude, style), zeros = precision_of(layout) - digits;

	if (zeros < 0)
		zeros = 0;

	s64 spaces = (s64)rt_padding(style, layout, PACKED_LENGTH(prefix) + zeros + digits);

	if (spaces > 0 && style & FORMAT_ZERO) {
		zeros += spaces;
		spaces = 0;
	}
	put_padding(sink, ' ', spaces);
	if (prefix)
		put_word(sink, prefix, PACKED_LENGTH(prefix));
	put_padding(sink, '0', zeros);
	for (s64 group = FORMAT_DIGIT_LIMIT / 8; group >= 0; group--) {
		s64 count = digits - 8 * group;

		if (count <= 0)
			continue;
		put_word(sink, rt_digit_group(magnitude, style, group) >> (64 - 8 * count), count);
		digits -= count;
	}
	put_padding(sink, ' ', -spaces);
}

INLINE void convert_character(const struct sink *sink, u64 value, u64 style, u64 layout)
{
	u64 shown = rt_format_byte((u8)value, style);
	s64 spaces = (s64)rt_padding(style, layout, PACKED_LENGTH(shown));

	put_padding(sink, ' ', spaces);
	put_word(sink, shown, PACKED_LENGTH(shown));
	put_padding(sink, ' ', -spaces);
}

/* The precision or the width gives the size. Both architectures put the low byte first. */
INLINE void convert_binary(const struct sink *sink, u64 value, u64 layout)
{
	s64 size = precision_of(layout) >= 0 ? precision_of(layout) : (s32)layout;

	if (size != 1 && size != 2 && size != 4)
		size = sizeof(value);
	OPAQUE(size);
	for (s64 i = 0; i < (s64)sizeof(value) && i < size; i++)
		put_word(sink, (u8)(value >> 8 * i), 1);
}

/* Any conversion but %s, %m and %M. */
INLINE void convert_number(const struct sink *sink, u64 value, u64 style, u64 layout)
{
	if (FORMAT_CONVERSION(style) == 'c')
		convert_character(sink, value, style, layout);
	else if (FORMAT_CONVERSION(style) == 'b')
		convert_binary(sink, value, layout);
	else
		convert_integer(sink, value, style, layout);
}

/* How many of @length bytes are shown. Memory has been read to its precision already. */
INLINE u64 shown_length(u64 length, u64 style, u64 layout)
{
	u64 precision = precision_of(layout);

	return FORMAT_CONVERSION(style) == 's' && precision < length ? precision : length;
}

/* %s, %m and %M, of a source that has @length bytes. */
INLINE void convert_bytes(const struct sink *sink, u64 length, u64 style, u64 layout)
{
	bool is_plain = FORMAT_CONVERSION(style) == 's' && !(style & FORMAT_ALTERNATE);
	u64 count = shown_length(length, style, layout);
	s64 spaces = 0;

	if ((s32)layout)
		spaces = (s64)rt_padding(style, layout,
					 is_plain ? count :
						    measure_formatted_source(sink, count, style));
	put_padding(sink, ' ', spaces);
	if (is_plain)
		put_source(sink, count);
	else
		put_formatted_source(sink, count, style);
	put_padding(sink, ' ', -spaces);
}
