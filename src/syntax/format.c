#include "syntax/format.h"

#include "base/text.h"

static u32 parse_flags(const char **at)
{
	static const char letters[] = "-0+ #";
	static const u32 values[] = { FORMAT_LEFT, FORMAT_ZERO, FORMAT_PLUS, FORMAT_SPACE,
				      FORMAT_ALTERNATE };
	u32 flags = 0;

	for (const char *letter; **at && (letter = strchr(letters, **at)); (*at)++)
		flags |= values[letter - letters];
	return flags;
}

/* A width or precision. One that is too large comes back as just over the limit. */
static int parse_field(const char **at, int if_absent)
{
	int value = 0;

	if (**at == '*') {
		(*at)++;
		return FORMAT_FROM_ARGUMENT;
	}
	if (**at < '0' || **at > '9')
		return if_absent;
	for (; **at >= '0' && **at <= '9'; (*at)++)
		value = MIN(value * 10 + (**at - '0'), FORMAT_FIELD_LIMIT + 1);
	return value;
}

static bool is_binary_size(int size)
{
	return size < 0 || size == 1 || size == 2 || size == 4 || size == 8;
}

static bool refuse(const char *start, const char *end, const char *why, struct error *error)
{
	AUTO_FREE char *directive = xasprintf("%.*s", (int)MIN(end - start, 40), start);
	AUTO_TEXT struct text quoted = {};

	text_add_quoted(&quoted, directive);
	return fail(error, "invalid conversion %s in the format: %s", text_string(&quoted), why);
}

/* Moves *@cursor from a `%` to the end of its conversion. */
static bool parse_conversion(const char **cursor, struct format_piece *piece, struct error *error)
{
	const char *start = *cursor, *at = start + 1;

	piece->flags = parse_flags(&at);
	piece->width = parse_field(&at, FORMAT_UNSET);
	piece->precision = FORMAT_UNSET;
	if (*at == '.') {
		at++;
		piece->precision = parse_field(&at, 0);
	}
	for (int i = 0; i < 2 && *at == 'l'; i++)
		at++;
	if (!*at)
		return refuse(start, at, "it has no letter; a percent sign is written %%", error);
	piece->conversion = *at++;
	if (piece->conversion == 'i')
		piece->conversion = 'd';
	if (!strchr("duoxXpcsmMb", piece->conversion))
		return refuse(start, at, "the letter is one of d i u o x X p c s m M b", error);
	if (piece->width > FORMAT_FIELD_LIMIT || piece->precision > FORMAT_FIELD_LIMIT)
		return refuse(start, at, "a width or precision is at most 65535", error);
	if (piece->conversion == 'b' &&
	    !is_binary_size(piece->precision == FORMAT_UNSET ? piece->width : piece->precision))
		return refuse(start, at, "it writes 1, 2, 4 or 8 bytes", error);
	*cursor = at;
	return true;
}

/* Moves *@cursor to the next conversion, or to the end. */
static struct format_piece parse_text(struct arena *arena, const char **cursor)
{
	AUTO_TEXT struct text text = {};
	const char *at = *cursor;

	for (; at[0] && (at[0] != '%' || at[1] == '%'); at += at[0] == '%' ? 2 : 1)
		text_add_char(&text, at[0]);
	*cursor = at;
	return (struct format_piece){ .width = FORMAT_UNSET,
				      .precision = FORMAT_UNSET,
				      .text = arena_strdup(arena, text_string(&text)) };
}

bool format_parse(struct arena *arena, const char *string, struct format *format,
		  struct error *error)
{
	for (const char *at = string; *at;) {
		struct format_piece piece = {};

		if (at[0] != '%' || at[1] == '%')
			piece = parse_text(arena, &at);
		else if (!parse_conversion(&at, &piece, error))
			return false;
		vec_push_in(arena, &format->pieces, piece);
	}
	return true;
}
