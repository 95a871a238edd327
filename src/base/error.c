#include "base/error.h"

#include <stdio.h>

#include "base/text.h"

void error_set(struct error *error, int code, const char *format, ...)
{
	AUTO_TEXT struct text text = FORMAT_ARGUMENTS(format);

	if (code)
		text_printf(&text, ": %s", strerror(code));
	error->code = code;
	snprintf(error->text, sizeof(error->text), "%s", text_string(&text));
}

void error_append(struct error *error, const char *format, ...)
{
	size_t length = strlen(error->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text + length, sizeof(error->text) - length, format, arguments);
	va_end(arguments);
}
