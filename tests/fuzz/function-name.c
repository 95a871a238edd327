/* Any pattern and any name can be compared, and a name that is escaped matches itself. */
#include "debuginfo/name/function_name.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_TEXT struct text input = {}, base = {}, escaped = {};

	text_add(&input, data, size);
	text_add_char(&input, '\0');

	const char *pattern = input.bytes, *name = pattern + strlen(pattern) + 1;

	function_name_add_base(&base, pattern, true);
	function_name_add_base(&base, name, false);
	function_name_matches(pattern, name, size % 8);
	for (const char *at = name; *at; at++)
		text_printf(&escaped, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
	if (size < 1000 && name[0] != ':' &&
	    !function_name_matches(text_string(&escaped), name, NAME_STAR_JOINS))
		BUG("a name does not match itself");
	return 0;
}
