/* How printf formats are cut into pieces. */
#include "base/text.h"
#include "syntax/format.h"
#include "unit.h"

/* Each piece as <text>, or as its letter, flags in hexadecimal, width and precision. */
static void describe(const char *string, struct text *text)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct format format = {};
	struct error error;

	if (!format_parse(&arena, string, &format, &error)) {
		text_add_string(text, error.text);
		return;
	}
	vec_for_each(piece, &format.pieces) {
		if (piece->conversion)
			text_printf(text, "(%c %x %d %d)", piece->conversion, piece->flags >> 8,
				    piece->width, piece->precision);
		else
			text_printf(text, "<%s>", piece->text);
	}
}

static void cuts_formats(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "100%% of %s\n", "<100% of >(s 0 -1 -1)<\n>" },
		{ "%%%i%%", "<%>(d 0 -1 -1)<%>" },
		{ "%-5d%05lu%+.3lld% o%#X",
		  "(d 1 5 -1)(u 2 5 -1)(d 4 -1 3)(o 8 -1 -1)(X 10 -1 -1)" },
		{ "%*.*s%.s%-#10.4M", "(s 0 -2 -2)(s 0 -1 0)(M 11 10 4)" },
		{ "%b%1b%8b%c%p%m",
		  "(b 0 -1 -1)(b 0 1 -1)(b 0 8 -1)(c 0 -1 -1)(p 0 -1 -1)(m 0 -1 -1)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_TEXT struct text text = {};

		describe(cases[i][0], &text);
		assert_string_equal(text_string(&text), cases[i][1]);
	}
}

static void refuses_bad_formats(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "50%", "a percent sign is written %%" },
		{ "a %5.2f", "invalid conversion \"%5.2f\"" },
		{ "%\n", "\"%\\n\"" },
		{ "%hd", "the letter is one of" },
		{ "%llld", "the letter is one of" },
		{ "%3b", "1, 2, 4 or 8" },
		{ "%99999999999999999999d", "at most 65535" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_TEXT struct text text = {};

		describe(cases[i][0], &text);
		if (!strstr(text_string(&text), cases[i][1]))
			fail_msg("%s: %s", cases[i][0], text_string(&text));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cuts_formats),
		cmocka_unit_test(refuses_bad_formats),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
