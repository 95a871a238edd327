#include "output/label.h"

#include "base/json.h"

void label_add_value(struct text *text, const char *value, bool is_quoted)
{
	const char *closing = is_quoted && value[0] == '"' ? strrchr(value + 1, '"') : NULL;

	text_add_char(text, '"');
	for (const char *at = value + (closing != NULL); *at;) {
		size_t length = utf8_length(at, strnlen(at, UTF8_LIMIT));

		if (at == closing) {
			length = 1; /* dots may follow, for a string that was cut */
		} else if (closing && at + 1 < closing && at[0] == '\\' && strchr("\\\"n", at[1])) {
			length = 2;
			text_add(text, at, length);
		} else if (!length) {
			length = 1;
			text_printf(text, "\\\\x%02x", (u8)*at);
		} else if (*at == '"' || *at == '\\' || *at == '\n') {
			text_printf(text, "\\%c", *at == '\n' ? 'n' : *at);
		} else {
			text_add(text, at, length);
		}
		at += length;
	}
	text_add_char(text, '"');
}
