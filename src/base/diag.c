#include "base/diag.h"

#include <stdio.h>

#include "base/json.h"
#include "base/map.h"

enum {
	EXCERPT_REACH = 100, /* bytes of a long line that are shown on each side of the caret */
	MOST_SHOWN = 100,    /* errors about places, and as many warnings */
};

struct diag_settings diag_settings;

static unsigned error_count;

/* The messages about places that have been shown. Warnings never use up the room of errors. */
static struct quota {
	const char *what;
	struct map shown;
	bool is_spent;
} errors = { .what = "errors" }, warnings = { .what = "warnings" };

static bool last_was_shown;

static bool starts_character(char c)
{
	return ((u8)c & 0xc0) != 0x80;
}

void span_describe(struct span span, struct text *text)
{
	unsigned line = 1, column = 1;

	for (u32 i = 0; i < span.offset; i++) {
		if (span.source->text[i] == '\n') {
			line++;
			column = 1;
		} else {
			column += starts_character(span.source->text[i]);
		}
	}
	text_printf(text, "%s:%u:%u", span.source->name, line, column);
}

static void add_excerpt(struct text *text, struct span span)
{
	const char *source = span.source->text;
	size_t from = span.offset, to = span.offset;

	while (from && source[from - 1] != '\n' && span.offset - from < EXCERPT_REACH)
		from--;
	while (to < span.source->size && !strchr("\r\n", source[to]) &&
	       to - span.offset < EXCERPT_REACH)
		to++;
	text_printf(text, "    %.*s\n    ", (int)(to - from), source + from);
	for (size_t i = from; i < span.offset; i++)
		if (starts_character(source[i]))
			text_add_char(text, source[i] == '\t' ? '\t' : ' ');
	text_add_char(text, '^');
	for (size_t i = span.offset + 1; i < MIN(to, (size_t)span.offset + span.length); i++)
		if (starts_character(source[i]))
			text_add_char(text, '~');
	text_add_char(text, '\n');
}

static bool is_first_time(struct quota *quota, struct span span, const char *message)
{
	u64 key = hash_string(hash_number((uintptr_t)span.source, span.offset), message);

	if (quota->is_spent || map_get_number(&quota->shown, key))
		return false;
	if (quota->shown.count == MOST_SHOWN) {
		quota->is_spent = last_was_shown = true;
		diag_note(NOWHERE, "only the first %d %s are shown", MOST_SHOWN, quota->what);
		return false;
	}
	*map_put_number(&quota->shown, key) = quota;
	return true;
}

/* @head is the start of the record: its type, and any members of its own. */
static void show_json(const char *head, struct span span, const char *message)
{
	AUTO_TEXT struct text line = {};
	AUTO_TEXT struct text place = {};

	text_printf(&line, "{\"type\":%s", head);
	json_add_member(&line, "text", message);
	if (span.source) {
		span_describe(span, &place);
		json_add_member(&line, "at", place.bytes);
	}
	text_add_string(&line, "}\n");
	diag_settings.json.write(diag_settings.json.data, line.bytes, line.length);
}

PRINTF_LIKE(5, 0)
static bool show(const char *kind, const char *json_head, struct span span, struct quota *quota,
		 const char *format, va_list arguments)
{
	AUTO_TEXT struct text message = {};
	AUTO_TEXT struct text out = {};

	text_vprintf(&message, format, arguments);

	const char *first = text_string(&message), *rest = strchrnul(first, '\n');

	if (quota && span.source && !is_first_time(quota, span, first))
		return false;
	if (diag_settings.json.write)
		show_json(json_head, span, first);
	if (diag_settings.json.write && !diag_settings.json.is_unseen)
		return true;
	text_printf(&out, "%s: ", kind);
	text_add_printable(&out, first, rest - first);
	if (span.source) {
		text_add_string(&out, " at ");
		span_describe(span, &out);
	}
	text_add_char(&out, '\n');
	if (span.source)
		add_excerpt(&out, span);
	while (rest[0] && rest[1]) {
		const char *line = rest + 1;

		rest = strchrnul(line, '\n');
		text_add_string(&out, "  ");
		text_add_printable(&out, line, rest - line);
		text_add_char(&out, '\n');
	}
	fputs(text_string(&out), stderr);
	return true;
}

void diag_error(const char *kind, struct span span, const char *format, ...)
{
	va_list arguments;

	error_count++;
	va_start(arguments, format);
	last_was_shown = show(kind, "\"error\"", span, &errors, format, arguments);
	va_end(arguments);
}

void diag_warning(struct span span, const char *format, ...)
{
	va_list arguments;

	last_was_shown = false;
	if (diag_settings.hide_warnings)
		return;
	error_count += diag_settings.warnings_are_errors;
	va_start(arguments, format);
	last_was_shown = show("WARNING", "\"warning\"", span, &warnings, format, arguments);
	va_end(arguments);
}

void diag_loss(const char *what, u64 total, const char *format, ...)
{
	AUTO_FREE char *head =
		xasprintf("\"lost\",\"what\":\"%s\",\"total\":%" PRIu64, what, total);
	va_list arguments;

	error_count += diag_settings.warnings_are_errors;
	va_start(arguments, format);
	last_was_shown = show("WARNING", head, NOWHERE, NULL, format, arguments);
	va_end(arguments);
}

void diag_note(struct span span, const char *format, ...)
{
	va_list arguments;

	if (!last_was_shown)
		return;
	va_start(arguments, format);
	show("  note", "\"note\"", span, NULL, format, arguments);
	va_end(arguments);
}

void diag_verbose(int level, const char *format, ...)
{
	va_list arguments;

	if (diag_settings.verbosity < level)
		return;
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
}

unsigned diag_error_count(void)
{
	return error_count;
}

void diag_reset(void)
{
	error_count = 0;
	map_free(&errors.shown);
	map_free(&warnings.shown);
	errors.is_spent = warnings.is_spent = false;
}
