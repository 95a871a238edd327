#include "base/diag.h"

#include <stdio.h>

#include "base/json.h"
#include "base/map.h"

enum {
	EXCERPT_REACH = 100, /* bytes of a long line that are shown on each side of the caret */
};

struct diagnostics process_diagnostics;

static struct diagnostics *owner_of(struct span span)
{
	return span.source && span.source->diagnostics ? span.source->diagnostics :
							 &process_diagnostics;
}

static bool is_place(struct span span)
{
	return span.source && span.source->text;
}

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

static bool is_first_time(struct diag_quota *quota, struct span span, const char *message)
{
	struct diagnostics *owner = owner_of(span);
	u64 hash = hash_string(hash_number((uintptr_t)span.source, span.offset), message);

	if (quota->is_spent)
		return false;
	for (unsigned i = 0; i < quota->count; i++)
		if (quota->shown[i] == hash)
			return false;
	if (quota->count == DIAG_MOST_SHOWN) {
		quota->is_spent = owner->last_was_shown = true;
		diag_note(NOWHERE_IN(owner), "only the first %d %s are shown", DIAG_MOST_SHOWN,
			  quota == &owner->errors ? "errors" : "warnings");
		return false;
	}
	quota->shown[quota->count++] = hash;
	return true;
}

/* @head is the start of the record: its type, and any members of its own. */
static void show_json(const struct diag_sink *sink, const char *head, struct span span,
		      const char *message)
{
	AUTO_TEXT struct text line = {};
	AUTO_TEXT struct text place = {};

	text_printf(&line, "{\"type\":%s", head);
	json_add_member(&line, "text", message);
	if (is_place(span)) {
		span_describe(span, &place);
		json_add_member(&line, "at", place.bytes);
	}
	text_add_string(&line, "}\n");
	sink->write(sink->data, line.bytes, line.length);
}

static bool show(const char *kind, const char *json_head, struct span span,
		 struct diag_quota *quota, const struct text *message)
{
	const struct diag_sink *json = &owner_of(span)->json;
	const char *first = text_string(message), *rest = strchrnul(first, '\n');
	AUTO_TEXT struct text out = {};

	if (quota && is_place(span) && !is_first_time(quota, span, first))
		return false;
	if (json->write)
		show_json(json, json_head, span, first);
	if (json->write && !json->is_unseen)
		return true;
	text_printf(&out, "%s: ", kind);
	text_add_printable(&out, first, rest - first);
	if (is_place(span)) {
		text_add_string(&out, " at ");
		span_describe(span, &out);
	}
	text_add_char(&out, '\n');
	if (is_place(span))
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
	struct diagnostics *owner = owner_of(span);
	AUTO_TEXT struct text message = FORMAT_ARGUMENTS(format);

	owner->error_count++;
	owner->last_was_shown = show(kind, "\"error\"", span, &owner->errors, &message);
}

void diag_warning(struct span span, const char *format, ...)
{
	struct diagnostics *owner = owner_of(span);
	AUTO_TEXT struct text message = FORMAT_ARGUMENTS(format);

	owner->last_was_shown = false;
	if (owner->hide_warnings)
		return;
	owner->error_count += owner->warnings_are_errors;
	owner->last_was_shown = show("WARNING", "\"warning\"", span, &owner->warnings, &message);
}

void report_loss_to(struct diagnostics *diagnostics, const char *what, u64 total,
		    const char *format, ...)
{
	struct span nowhere = NOWHERE_IN(diagnostics);
	struct diagnostics *owner = owner_of(nowhere);
	AUTO_FREE char *head =
		xasprintf("\"lost\",\"what\":\"%s\",\"total\":%" PRIu64, what, total);
	AUTO_TEXT struct text message = FORMAT_ARGUMENTS(format);

	owner->error_count += owner->warnings_are_errors;
	owner->last_was_shown = show("WARNING", head, nowhere, NULL, &message);
}

void report_hint_to(struct diagnostics *diagnostics, const char *format, ...)
{
	struct span nowhere = NOWHERE_IN(diagnostics);
	AUTO_TEXT struct text message = FORMAT_ARGUMENTS(format);

	if (!owner_of(nowhere)->hide_warnings)
		show("hint", "\"note\"", nowhere, NULL, &message);
}

void diag_note(struct span span, const char *format, ...)
{
	AUTO_TEXT struct text message = FORMAT_ARGUMENTS(format);

	if (owner_of(span)->last_was_shown)
		show("  note", "\"note\"", span, NULL, &message);
}

void diag_verbose(int level, const char *format, ...)
{
	va_list arguments;

	if (process_diagnostics.verbosity < level)
		return;
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
}
