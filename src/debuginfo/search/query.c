/* The syntax of NAME@FILE:LINES. */
#include <ctype.h>
#include <limits.h>

#include "debuginfo/search/code_site.h"

static bool read_line(const char **text, int *line)
{
	char *end;
	long number = isdigit((u8) * *text) ? strtol(*text, &end, 10) : -1;

	if (number < 0 || number > INT_MAX)
		return false;
	*text = end;
	*line = (int)number;
	return true;
}

static bool parse_lines(struct arena *arena, const char *text, struct code_query *query)
{
	if (streq(text, "*")) {
		vec_push_in(arena, &query->lines, (struct line_range){ 0, INT_MAX });
		return true;
	}
	do {
		struct line_range range;

		if (!read_line(&text, &range.first))
			return false;
		range.last = range.first;
		if (*text == '-') {
			text++;
			if (!read_line(&text, &range.last) || range.last < range.first)
				return false;
		}
		vec_push_in(arena, &query->lines, range);
	} while (*text++ == ',');
	return text[-1] == '\0';
}

/* The mark before the lines. A plus sign that no number follows is part of a name, as in "c++". */
static const char *find_line_mark(const char *file)
{
	const char *colon = strrchr(file, ':'), *plus = strrchr(file, '+');

	if (colon)
		return colon;
	return plus && plus[1] && !plus[1 + strspn(plus + 1, "0123456789,-*")] ? plus : NULL;
}

bool code_query_parse(struct arena *arena, const char *text, struct code_query *query,
		      struct error *error)
{
	const char *at = strchr(text, '@');

	query->function = arena_strndup(arena, text, strcspn(text, "@"));
	if (!query->function[0])
		return fail(error, "\"%s\" names no function; write * for any", text);
	if (!at)
		return true;

	const char *file = at + 1, *mark = find_line_mark(file);

	query->file = arena_strndup(arena, file, mark ? (size_t)(mark - file) : strlen(file));
	query->is_relative = mark && *mark == '+';
	if (!query->file[0])
		return fail(error, "\"%s\" names no file after the @; write * for any", text);
	if (mark && !parse_lines(arena, mark + 1, query))
		return fail(error, "the lines in \"%s\" should be *, or like 12 or 12,15-20", text);
	return true;
}
