#include "base/json.h"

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

void json_add_bytes(struct text *text, const char *bytes, size_t size)
{
	text_add_char(text, '"');
	for (size_t at = 0; at < size;) {
		size_t length = utf8_length(bytes + at, size - at);
		u8 byte = bytes[at];

		if (!length)
			text_add_string(text, "\\ufffd");
		else if (byte == '"' || byte == '\\')
			text_printf(text, "\\%c", byte);
		else if (byte == '\n')
			text_add_string(text, "\\n");
		else if (byte < ' ' || byte == 0x7f)
			text_printf(text, "\\u%04x", byte);
		else
			text_add(text, bytes + at, length);
		at += length ?: 1;
	}
	text_add_char(text, '"');
}

void json_add_string(struct text *text, const char *string)
{
	if (string)
		json_add_bytes(text, string, strlen(string));
	else
		text_add_string(text, "null");
}

void json_add_member(struct text *text, const char *name, const char *string)
{
	text_printf(text, ",\"%s\":", name);
	json_add_string(text, string);
}

void json_add_print(struct text *text, const char *bytes, size_t size)
{
	text_add_string(text, "{\"type\":\"print\",\"text\":");
	json_add_bytes(text, bytes, size);
	text_add_string(text, "}\n");
}
