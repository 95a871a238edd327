/* The conversions of sprintf. */
#include "abi/format.h"

#include "runtime/platform.h"

enum {
	MOST_DIGITS = 22
}; /* of 64 bits, in octal */

/* In the frame's scratch, after the two words that rt_string_fill() uses. */
struct digits {
	u64 fill[2];
	u64 value, base, letter;
	u64 length; /* with .text, a struct string that ends in the digits */
	char text[MOST_DIGITS + 2];
};

INLINE struct digits *digits_of(ref frame)
{
	return (struct digits *)((struct frame *)heap_at(frame))->scratch;
}

INLINE ref digit_string(ref frame)
{
	return frame + offsetof(struct frame, scratch) + offsetof(struct digits, length);
}

static long digit_step(u64 round, const u64 *frame)
{
	struct digits *digits = digits_of(*frame);
	u64 digit = digits->value % digits->base;

	*heap_bytes(digit_string(*frame) + sizeof(u64) + MOST_DIGITS - 1 - (u32)round) =
		(char)(digit < 10 ? '0' + digit : digits->letter + digit - 10);
	digits->value /= digits->base;
	return !digits->value;
}

/* Writes the digits of @value at the end of digit_string(), and returns how many there are. */
ROUTINE rt_spell_digits(ref frame, u64 value, u64 conversion)
{
	struct digits *digits = digits_of(frame);

	digits->value = value;
	digits->base = conversion == 'o' ? 8 : conversion == 'd' || conversion == 'u' ? 10 : 16;
	digits->letter = conversion == 'X' ? 'A' : 'a';
	digits->length = MOST_DIGITS;
	return repeat(MOST_DIGITS, digit_step, frame);
}

/* What goes before a number's digits: up to two characters, the first in the low byte. */
ROUTINE rt_number_prefix(u64 value, u64 style)
{
	switch (FORMAT_CONVERSION(style)) {
	case 'd':
		if ((s64)value < 0)
			return '-';
		return style & FORMAT_PLUS ? '+' : style & FORMAT_SPACE ? ' ' : 0;
	case 'p':
		return '0' | 'x' << 8;
	case 'x':
	case 'X':
		return style & FORMAT_ALTERNATE ? '0' | (style & 0xff) << 8 : 0;
	case 'o':
		return style & FORMAT_ALTERNATE && value ? '0' : 0;
	default:
		return 0;
	}
}

/* The spaces that go before @length characters; negated, those that go after. */
ROUTINE rt_padding(u64 style, u64 layout, u64 length)
{
	s64 width = (s32)layout;
	s64 spaces = (width < 0 ? -width : width) - (s64)length;

	if (spaces <= 0)
		return 0;
	return width < 0 || style & FORMAT_LEFT ? -spaces : spaces;
}

ROUTINE rt_append_number(ref frame, ref to, u64 value, u64 style, u64 layout)
{
	u64 prefix = rt_number_prefix(value, style);
	u64 count = rt_spell_digits(frame, prefix == '-' ? -value : value, style & 0xff);
	s64 zeros = (s32)(layout >> 32) - (s64)count;

	if (zeros < 0)
		zeros = 0;

	s64 spaces =
		(s64)rt_padding(style, layout, (prefix != 0) + (prefix > 0xff) + zeros + count);

	if (spaces > 0 && style & FORMAT_ZERO) {
		zeros += spaces;
		spaces = 0;
	}
	rt_string_fill(frame, to, ' ', spaces);
	rt_string_append_byte(to, prefix);
	rt_string_append_byte(to, prefix >> 8);
	rt_string_fill(frame, to, '0', zeros);
	rt_string_append_part(to, digit_string(frame), MOST_DIGITS - count, count);
	return rt_string_fill(frame, to, ' ', -spaces);
}

ROUTINE rt_append_padded(ref frame, ref to, ref text, u64 style, u64 layout)
{
	u64 length = ((const struct string *)heap_at(text))->length;

	if (layout >> 32 < length)
		length = layout >> 32;

	u64 spaces = rt_padding(style, layout, length);

	rt_string_fill(frame, to, ' ', spaces);
	rt_string_append_part(to, text, 0, length);
	return rt_string_fill(frame, to, ' ', -spaces);
}
