#include "base/json.h"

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

void json_add_script_string(struct text *text, const char *string)
{
	AUTO_TEXT struct text quoted = {};

	json_add_string(&quoted, string);
	for (size_t i = 0; i < quoted.length; i++) {
		if (strchr("<>&", quoted.bytes[i]))
			text_printf(text, "\\u%04x", quoted.bytes[i]);
		else
			text_add_char(text, quoted.bytes[i]);
	}
}
