#include "base/json.h"

/* The length of the well-formed sequence of several bytes at @at, or 0. */
static size_t sequence_length(const u8 *at)
{
	size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
	u8 least = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
	u8 most = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;

	if (at[0] < 0xc2 || at[0] > 0xf4 || at[1] < least || at[1] > most)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((at[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

void json_add_string(struct text *text, const char *string)
{
	if (!string) {
		text_add_string(text, "null");
		return;
	}
	text_add_char(text, '"');
	for (const u8 *at = (const u8 *)string; *at;) {
		size_t length = *at < 0x80 ? 1 : sequence_length(at);

		if (!length)
			text_add_string(text, "\\ufffd");
		else if (*at == '"' || *at == '\\')
			text_printf(text, "\\%c", *at);
		else if (*at == '\n')
			text_add_string(text, "\\n");
		else if (*at < ' ' || *at == 0x7f)
			text_printf(text, "\\u%04x", *at);
		else
			text_add(text, at, length);
		at += length ?: 1;
	}
	text_add_char(text, '"');
}
