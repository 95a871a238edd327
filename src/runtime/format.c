/* The pieces from which runtime/conversion.h makes a field, and its use by sprintf. */
#include "runtime/conversion.h"
#include "runtime/string.h"

INLINE u64 base_of(u64 style)
{
	char conversion = FORMAT_CONVERSION(style);

	return conversion == 'o' ? 8 : conversion == 'd' || conversion == 'u' ? 10 : 16;
}

/* With a constant divisor, native code needs no division. */
INLINE u64 drop_digit(u64 value, u64 base)
{
	return base == 10 ? value / 10 : value >> (base == 8 ? 3 : 4);
}

INLINE u64 digit_character(u64 digit, u64 style)
{
	u64 letters = FORMAT_CONVERSION(style) == 'X' ? 'A' : 'a';

	return '0' + digit + (digit + 6) / 16 * (letters - '9' - 1);
}

ROUTINE rt_digit_count(u64 value, u64 style)
{
	u64 base = base_of(style), count = 1;

	while (count < FORMAT_DIGIT_LIMIT && (value = drop_digit(value, base)))
		count++;
	return count;
}

/* Eight digits in the order in which they are written. Group 0 has the lowest. */
ROUTINE rt_digit_group(u64 value, u64 style, u64 group)
{
	u64 base = base_of(style), weight = base * base * base * base, word = 0;

	for (u64 i = 0; i < 2 && i < group; i++)
		value /= weight * weight;
	for (int i = 0; i < 8; i++) {
		u64 rest = drop_digit(value, base);

		word = word << 8 | digit_character(value - rest * base, style);
		value = rest;
	}
	return word;
}

/* What goes before a number's digits, as PACKED() text. */
ROUTINE rt_number_prefix(u64 value, u64 style)
{
	switch (FORMAT_CONVERSION(style)) {
	case 'd':
		if ((s64)value < 0)
			return PACKED('-', 1);
		if (style & FORMAT_PLUS)
			return PACKED('+', 1);
		return style & FORMAT_SPACE ? PACKED(' ', 1) : 0;
	case 'p':
		return PACKED('0' | 'x' << 8, 2);
	case 'x':
	case 'X':
		return style & FORMAT_ALTERNATE ? PACKED('0' | (style & 0xff) << 8, 2) : 0;
	case 'o':
		return style & FORMAT_ALTERNATE && value ? PACKED('0', 1) : 0;
	default:
		return 0;
	}
}

/* One byte of %c, %s, %m or %M, as PACKED() text. %#s leaves UTF-8 as it is. */
ROUTINE rt_format_byte(u64 byte, u64 style)
{
	const u64 letters = 0x7266766e746261; /* of \a to \r, lowest first */
	char conversion = FORMAT_CONVERSION(style);

	if (conversion == 'M')
		return PACKED(digit_character(byte >> 4, 0) | digit_character(byte & 15, 0) << 8,
			      2);
	if (conversion == 'm' || !(style & FORMAT_ALTERNATE) || (conversion == 's' && byte > 0x7f))
		return PACKED(byte, 1);
	if (byte == '\\' || byte == (conversion == 's' ? '"' : '\''))
		return PACKED('\\' | byte << 8, 2);
	if (byte >= '\a' && byte <= '\r')
		return PACKED('\\' | (letters >> (byte - '\a') * 8 & 0xff) << 8, 2);
	if (byte >= ' ' && byte <= '~')
		return PACKED(byte, 1);
	return PACKED('\\' | ('0' + (byte >> 6)) << 8 | ('0' + (byte >> 3 & 7)) << 16 |
			      ('0' + (byte & 7)) << 24,
		      4);
}

/* The spaces that go before @length characters; negated, those that go after. */
ROUTINE rt_padding(u64 style, u64 layout, u64 length)
{
	s64 width = (s32)layout, size = width < 0 ? -width : width;
	s64 spaces = (size < FORMAT_FIELD_LIMIT ? size : FORMAT_FIELD_LIMIT) - (s64)length;

	if (spaces <= 0)
		return 0;
	return width < 0 || style & FORMAT_LEFT ? -spaces : spaces;
}

struct sink {
	ref frame, string, source;
};

INLINE void put_word(const struct sink *sink, u64 word, u64 count)
{
	rt_string_append_word(sink->string, word, count);
}

INLINE void put_repeated(const struct sink *sink, char byte, u64 count)
{
	rt_string_fill(sink->frame, sink->string, byte, count);
}

INLINE void put_source(const struct sink *sink, u64 count)
{
	rt_string_append_part(sink->string, sink->source, 0, count);
}

/* In the frame's scratch. With no string to write to, it only measures. */
struct walk {
	ref string, source;
	u64 style, length;
};

INLINE struct walk *walk_of(ref frame)
{
	return (struct walk *)((struct frame *)heap_at(frame))->scratch;
}

static long byte_step(u64 round, const u64 *frame)
{
	struct walk *walk = walk_of(*frame);
	u64 shown = rt_format_byte(rt_string_byte(walk->source, (u32)round), walk->style);

	walk->length += PACKED_LENGTH(shown);
	if (walk->string)
		rt_string_append_word(walk->string, shown, PACKED_LENGTH(shown));
	return REPEAT_CONTINUE;
}

ROUTINE rt_format_bytes(ref frame, ref string, ref source, u64 count, u64 style)
{
	*walk_of(frame) = (struct walk){ string, source, style, 0 };
	repeat(count, byte_step, frame);
	return walk_of(frame)->length;
}

INLINE void put_formatted_source(const struct sink *sink, u64 count, u64 style)
{
	rt_format_bytes(sink->frame, sink->string, sink->source, count, style);
}

INLINE u64 measure_formatted_source(const struct sink *sink, u64 count, u64 style)
{
	return rt_format_bytes(sink->frame, 0, sink->source, count, style);
}

ROUTINE rt_append_number(ref frame, ref to, u64 value, u64 style, u64 layout)
{
	convert_number(&(struct sink){ frame, to, 0 }, value, style, layout);
	return 0;
}

ROUTINE rt_append_bytes(ref frame, ref to, ref bytes, u64 style, u64 layout)
{
	u64 length = length_of(bytes);

	rt_string_inherit(to, bytes, shown_length(length, style, layout) == length);
	convert_bytes(&(struct sink){ frame, to, bytes }, length, style, layout);
	return 0;
}
