#include "base/text.h"

#include <stdio.h>

char *text_extend(struct text *text, size_t length)
{
	if (!text->bytes || text->length + length >= text->capacity) {
		text->capacity = MAX(2 * (text->length + length), 64);
		text->bytes = xrealloc(text->bytes, text->capacity);
	}
	text->length += length;
	text->bytes[text->length] = '\0';
	return text->bytes + text->length - length;
}

void text_truncate(struct text *text, size_t length)
{
	if (length < text->length) {
		text->length = length;
		text->bytes[length] = '\0';
	}
}

void text_add(struct text *text, const void *bytes, size_t length)
{
	if (length)
		memcpy(text_extend(text, length), bytes, length);
}

void text_add_string(struct text *text, const char *string)
{
	text_add(text, string, strlen(string));
}

void text_add_char(struct text *text, char c)
{
	*text_extend(text, 1) = c;
}

void text_add_repeated(struct text *text, char c, size_t count)
{
	memset(text_extend(text, count), c, count);
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
	va_list again;

	va_copy(again, arguments);
	size_t length = vsnprintf(NULL, 0, format, again);
	va_end(again);
	vsnprintf(text_extend(text, length), length + 1, format, arguments);
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(text, format, arguments);
	va_end(arguments);
}

void text_add_tidy_path(struct text *text, const char *path)
{
	if (path[0] == '/')
		text_add_char(text, '/');
	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		if (!length || (length == 1 && path[0] == '.'))
			continue;
		const char *so_far = text_string(text), *last = strrchr(so_far, '/');
		const char *part = last ? last + 1 : so_far;

		if (length == 2 && starts_with(path, "..") && part[0] && !streq(part, "..")) {
			text_truncate(text, last == so_far ? 1 :
					    last	   ? (size_t)(last - so_far) :
							     0);
			continue;
		}
		if (part[0])
			text_add_char(text, '/');
		text_add(text, path, length);
	}
}

void text_add_quoted(struct text *text, const char *string)
{
	static const char special[] = "\"\\\n\t\r", names[] = "\"\\ntr";

	text_add_char(text, '"');
	for (; *string; string++) {
		const char *escape = strchr(special, *string);

		if (escape)
			text_printf(text, "\\%c", names[escape - special]);
		else if ((u8)*string < ' ' || *string == 0x7f)
			text_printf(text, "\\%03o", *string);
		else
			text_add_char(text, *string);
	}
	text_add_char(text, '"');
}

size_t utf8_length(const char *bytes, size_t size)
{
	const u8 *at = (const u8 *)bytes;
	size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
	u8 least = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
	u8 most = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;

	if (at[0] < 0x80)
		return 1;
	if (length > size || at[0] < 0xc2 || at[0] > 0xf4 || at[1] < least || at[1] > most)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((at[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

void text_add_printable(struct text *text, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		u8 byte = bytes[i], next = i + 1 < length ? bytes[i + 1] : 0;

		if (byte == 0xc2 && next >= 0x80 && next < 0xa0)
			text_printf(text, "\\x%02x\\x%02x", byte, (u8)bytes[++i]);
		else if ((byte < ' ' && byte != '\t') || byte == 0x7f)
			text_printf(text, "\\x%02x", byte);
		else
			text_add_char(text, bytes[i]);
	}
}

const char *text_string(const struct text *text)
{
	return text->bytes ?: "";
}

void text_free(struct text *text)
{
	free(text->bytes);
	*text = (struct text){};
}
