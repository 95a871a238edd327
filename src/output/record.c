#include "output/record.h"

#include "abi/routines.h"
#include "base/json.h"

struct field {
	u64 style;
	s64 width, precision;
};

static s64 padding(struct field field, size_t length)
{
	return (s64)rt_padding(field.style, FORMAT_LAYOUT(field.width, 0), length);
}

static void add_spaces(struct text *text, s64 count)
{
	if (count > 0)
		text_add_repeated(text, ' ', count);
}

static void add_padded(struct text *text, struct field field, const char *bytes, size_t length)
{
	s64 spaces = field.width ? padding(field, length) : 0;

	add_spaces(text, spaces);
	text_add(text, bytes, length);
	add_spaces(text, -spaces);
}

/* Writes digits backwards from @end, and returns where they begin. */
static char *spell(char *end, u64 value, char conversion)
{
	const char *digits = conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
	int bits = conversion == 'o' ? 3 : 4;

	do {
		if (conversion == 'd' || conversion == 'u') {
			*--end = digits[value % 10];
			value /= 10;
		} else {
			*--end = digits[value & ((1 << bits) - 1)];
			value >>= bits;
		}
	} while (value);
	return end;
}

static void add_number(struct text *text, struct field field, u64 value)
{
	char room[24], *end = room + sizeof(room);
	u64 prefix = rt_number_prefix(value, field.style);
	char *digits = spell(end, prefix == '-' ? -value : value, FORMAT_CONVERSION(field.style));
	s64 zeros = MAX(field.precision - (end - digits), 0);
	s64 spaces = padding(field, (prefix != 0) + (prefix > 0xff) + zeros + (end - digits));

	if (spaces > 0 && field.style & FORMAT_ZERO) {
		zeros += spaces;
		spaces = 0;
	}
	add_spaces(text, spaces);
	for (; prefix; prefix >>= 8)
		text_add_char(text, (char)prefix);
	if (zeros)
		text_add_repeated(text, '0', zeros);
	text_add(text, digits, end - digits);
	add_spaces(text, -spaces);
}

static void add_escaped(struct text *text, u8 byte)
{
	static const char plain[] = "\a\b\f\n\r\t\v'\\", letters[] = "abfnrtv'\\";
	const char *known = byte ? strchr(plain, byte) : NULL;

	if (known)
		text_printf(text, "\\%c", letters[known - plain]);
	else if (byte < ' ' || byte > '~')
		text_printf(text, "\\%03o", byte);
	else
		text_add_char(text, (char)byte);
}

static void add_character(struct text *text, struct field field, u8 byte)
{
	AUTO_TEXT struct text shown = {};

	if (field.style & FORMAT_ALTERNATE)
		add_escaped(&shown, byte);
	else
		text_add_char(&shown, (char)byte);
	add_padded(text, field, shown.bytes, shown.length);
}

/* The width or the precision gives the size. Both architectures put the low byte first. */
static void add_binary(struct text *text, struct field field, u64 value)
{
	s64 size = field.precision >= 0 ? field.precision : field.width;

	text_add(text, &value, size == 1 || size == 2 || size == 4 ? (size_t)size : sizeof(value));
}

static void add_string(struct text *text, struct field field, const char *bytes, size_t length)
{
	char conversion = FORMAT_CONVERSION(field.style);
	AUTO_TEXT struct text shown = {};

	if (conversion == 's' && field.precision >= 0)
		length = MIN(length, (size_t)field.precision);
	if (conversion == 'm' || (conversion == 's' && !(field.style & FORMAT_ALTERNATE))) {
		add_padded(text, field, bytes, length);
		return;
	}
	for (size_t i = 0; i < length; i++) {
		u8 byte = bytes[i];

		if (conversion == 'M')
			text_printf(&shown, "%02x", byte);
		else if (byte == '"')
			text_add_string(&shown, "\\\"");
		else if (byte == '\'' || byte > 0x7f)
			text_add_char(&shown, (char)byte);
		else
			add_escaped(&shown, byte);
	}
	add_padded(text, field, text_string(&shown), shown.length);
}

static void add_expanded(struct text *text, struct field field, const struct string *string,
			 struct traces *traces)
{
	if (!traces || FORMAT_CONVERSION(field.style) != 's' ||
	    !memchr(string->text, TOKEN_MARK, string->length)) {
		add_string(text, field, string->text, string->length);
		return;
	}

	AUTO_TEXT struct text expanded = {};

	traces_expand(traces, string->text, &expanded);
	add_string(text, field, text_string(&expanded), expanded.length);
}

static void add_json(struct text *text, struct field field, const struct string *string,
		     struct traces *traces)
{
	AUTO_TEXT struct text plain = {};

	add_expanded(&plain, field, string, traces);
	json_add_bytes(text, plain.bytes, plain.length);
}

static s64 measure(int given, const u64 **numbers)
{
	if (given != FORMAT_FROM_ARGUMENT)
		return given;

	s32 value = (s32) * (*numbers)++;

	return MAX(MIN(value, FORMAT_WIDTH_LIMIT), -FORMAT_WIDTH_LIMIT);
}

const u64 *record_text(const struct record_format *record, const u64 *values, struct traces *traces,
		       struct text *text)
{
	const u64 *strings = values + record->number_count;

	vec_for_each(piece, &record->format.pieces) {
		struct field field = { .style = piece->conversion | piece->flags };

		if (!piece->conversion) {
			text_add_string(text, piece->text);
			continue;
		}
		field.width = piece->width == FORMAT_UNSET ? 0 : measure(piece->width, &values);
		field.precision = measure(piece->precision, &values);
		switch (piece->conversion) {
		case 's':
		case 'm':
		case 'M':
			(record->channel == CHANNEL_JSON ? add_json : add_expanded)(
				text, field, (const struct string *)strings, traces);
			strings = record_after((const struct string *)strings);
			break;
		case 'c':
			add_character(text, field, *values++);
			break;
		case 'b':
			add_binary(text, field, *values++);
			break;
		default:
			add_number(text, field, *values++);
		}
	}
	return strings;
}
