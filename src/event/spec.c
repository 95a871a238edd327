#include "event/spec.h"

#include <ctype.h>
#include <limits.h>

#include "base/text.h"

static const char blanks[] = " \t\r\n\v\f";

struct scan {
	struct arena *arena;
	const char *at;
	struct error *error;
};

static bool take(struct scan *scan, const char *word)
{
	if (!starts_with(scan->at, word))
		return false;
	scan->at += strlen(word);
	return true;
}

static bool take_number(struct scan *scan, int base, u64 limit, u64 *number)
{
	char *end;

	if (!isdigit((u8)scan->at[0]))
		return false;
	errno = 0;
	*number = strtoull(scan->at, &end, base);
	scan->at = end;
	return !errno && *number <= limit;
}

static bool take_line(struct scan *scan, int *line)
{
	u64 number = 0;
	bool is_taken = take_number(scan, 10, INT_MAX, &number);

	*line = (int)number;
	return is_taken;
}

static size_t identifier_length(const char *text)
{
	size_t length = 0;

	while (text[length] == '_' || (length ? isalnum : isalpha)((u8)text[length]))
		length++;
	return length;
}

bool event_is_identifier(const char *name)
{
	return name[0] && !name[identifier_length(name)];
}

static const char *take_identifier(struct scan *scan)
{
	size_t length = identifier_length(scan->at);

	scan->at += length;
	return length ? arena_strndup(scan->arena, scan->at - length, length) : NULL;
}

/* Takes a name up to one of @stops, undoing escapes; or gives NULL. C++'s "::" stops nothing. */
static const char *take_name(struct scan *scan, const char *stops)
{
	AUTO_TEXT struct text name = {};

	while (*scan->at) {
		if (take(scan, "::")) {
			text_add_string(&name, "::");
			continue;
		}
		if (scan->at[0] == '\\' && scan->at[1])
			scan->at++;
		else if (strchr(stops, *scan->at))
			break;
		text_add_char(&name, *scan->at++);
	}
	return name.length ? arena_strdup(scan->arena, name.bytes) : NULL;
}

/* A dot is not enough to tell: the names of Go functions and of clones have dots too. */
static bool is_source_file(const char *name)
{
	static const char *const suffixes[] = { ".c",	".h",  ".cc", ".cpp", ".cxx",
						".c++", ".C",  ".hh", ".hpp", ".S",
						".s",	".go", ".rs", ".inc", ".def",
						".tcc", ".y",  ".l",  ".*" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		if (ends_with(name, suffixes[i]))
			return true;
	}
	return false;
}

static bool take_file(struct scan *scan, const char *stops, const char **file)
{
	if (*file || !take(scan, "@"))
		return true;
	*file = take_name(scan, stops);
	return *file || fail(scan->error, "a file's name should follow the @");
}

/* FUNC, FILE, FUNC@FILE or @FILE. */
static bool take_subject(struct scan *scan, const char *stops, const char **function,
			 const char **file)
{
	const char *name = take_name(scan, stops);

	*(name && *scan->at != '@' && is_source_file(name) ? file : function) = name;
	if (!take_file(scan, stops, file))
		return false;
	return *function || *file || fail(scan->error, "it names no function and no file");
}

static bool check_name(const char *name, const char *what, size_t limit, struct error *error)
{
	if (!event_is_identifier(name))
		return fail(error, "'%s' will not do for %s, which is named as a C variable is",
			    name, what);
	if (strlen(name) > limit)
		return fail(error, "'%s' is too long for %s: the kernel allows %zu characters",
			    name, what, limit);
	return true;
}

static bool take_event_name(struct scan *scan, struct event_spec *spec)
{
	size_t length = strcspn(scan->at, "=;@+%\\");

	if (scan->at[length] != '=')
		return true;
	char *name = arena_strndup(scan->arena, scan->at, length), *colon = strchr(name, ':');

	scan->at += length + 1;
	spec->name = colon ? colon + 1 : name;
	if (colon) {
		*colon = '\0';
		spec->group = name;
	}
	return (!colon || check_name(name, "a group", EVENT_NAME_LIMIT, scan->error)) &&
	       check_name(spec->name, "an event", EVENT_NAME_LIMIT, scan->error);
}

static bool is_mark(const char *text)
{
	const char *colon = strchr(text, ':');

	return text[0] == '%' ||
	       (starts_with(text, "sdt_") && colon && !isdigit((u8)colon[1]) && colon[1] != ':');
}

static bool parse_mark(struct scan *scan, struct event_point *point)
{
	point->kind = EVENT_AT_MARK;
	take(scan, "%");
	if (strchr(scan->at, ':')) {
		take(scan, "sdt_");
		point->provider = take_name(scan, ":");
		take(scan, ":");
	}
	point->mark = take_name(scan, "");
	return point->mark || fail(scan->error, "a static probe is written %%sdt_PROVIDER:NAME");
}

static bool take_place(struct scan *scan, struct event_point *point)
{
	if (take(scan, ":")) {
		point->kind = EVENT_AT_LINE;
		return take_line(scan, &point->line) ||
		       fail(scan->error, "a line's number should follow the colon");
	}
	if (take(scan, "+")) {
		point->kind = EVENT_AT_OFFSET;
		return take_number(scan, 0, UINT32_MAX, &point->offset) ||
		       fail(scan->error, "an offset in bytes should follow the plus sign");
	}
	if (take(scan, "%")) {
		point->kind = EVENT_AT_RETURN;
		return take(scan, "return") || fail(scan->error, "only 'return' can follow a %%");
	}
	if (take(scan, ";")) {
		point->kind = EVENT_AT_PATTERN;
		point->pattern = scan->at;
		scan->at += strlen(scan->at);
		return point->pattern[0] ||
		       fail(scan->error, "a pattern should follow the semicolon");
	}
	return true;
}

static bool parse_point(struct scan *scan, struct event_point *point)
{
	static const char stops[] = "@:+%;";

	point->text = scan->at;
	if (is_mark(scan->at))
		return parse_mark(scan, point);
	if (starts_with(scan->at, "0x")) {
		point->kind = EVENT_AT_ADDRESS;
		return (take_number(scan, 16, UINT64_MAX, &point->offset) && !*scan->at) ||
		       fail(scan->error, "%s is not an address", point->text);
	}
	/* -l prints the file after the line, so that order is accepted too. */
	if (!take_subject(scan, stops, &point->function, &point->file) ||
	    !take_place(scan, point) || !take_file(scan, stops, &point->file))
		return false;
	if (*scan->at)
		return fail(scan->error,
			    "'%s' is left over; a point takes one of :LINE, +OFFSET, %%return "
			    "and ;PATTERN",
			    scan->at);
	if (!point->function && point->kind != EVENT_AT_LINE && point->kind != EVENT_AT_PATTERN)
		return fail(scan->error, "a file needs a line or a pattern, as in %s:100",
			    point->file);
	if (point->function && point->kind == EVENT_AT_LINE && !point->line)
		point->kind = EVENT_AT_ENTRY;
	return true;
}

/* Takes 8, 16, 32 or 64, and gives it in bytes; or gives 0. */
static unsigned take_width(struct scan *scan)
{
	return take(scan, "8")	? 1 :
	       take(scan, "16") ? 2 :
	       take(scan, "32") ? 4 :
				  8 * take(scan, "64");
}

static unsigned take_sized_type(struct scan *scan)
{
	u64 width, offset;

	if (take(scan, "u") || take(scan, "s") || take(scan, "x"))
		return take_width(scan);
	if (!take(scan, "b") || !take_number(scan, 10, 64, &width) || !take(scan, "@") ||
	    !take_number(scan, 10, 64, &offset) || !take(scan, "/"))
		return 0;
	unsigned size = take_width(scan);

	return width && width + offset <= 8 * size ? size : 0;
}

unsigned event_type_size(const char *type)
{
	struct scan scan = { .at = type };
	unsigned size = take_sized_type(&scan);

	return *scan.at ? 0 : size;
}

static bool check_type(const char *type, struct error *error)
{
	struct scan scan = { .at = type };
	u64 count;

	if (strlen(type) == 1 && strchr("usx", type[0]))
		return true;
	bool is_known = take(&scan, "string") || take(&scan, "ustring") || take(&scan, "symbol") ||
			take(&scan, "symstr") || take(&scan, "char") || take_sized_type(&scan);

	if (is_known && take(&scan, "[") &&
	    !(take_number(&scan, 10, EVENT_ELEMENT_LIMIT, &count) && count && take(&scan, "]")))
		return fail(error, "the kernel takes arrays of 1 to %d elements, not %s",
			    EVENT_ELEMENT_LIMIT, type);
	if (is_known && !*scan.at)
		return true;
	return fail(error,
		    "there is no type '%s'\n"
		    "the types are u8 to u64, s8 to s64, x8 to x64, u, s, x, string, ustring,\n"
		    "symbol, bWIDTH@OFFSET/SIZE and TYPE[COUNT]",
		    type);
}

static bool parse_steps(struct scan *scan, struct event_argument *argument)
{
	while (*scan->at) {
		struct event_step step = {};
		u64 index;

		if (take(scan, "->") || take(scan, ".")) {
			if (!(step.member = take_identifier(scan)))
				return fail(scan->error, "a member's name is missing in %s",
					    argument->text);
		} else if (take(scan, "[")) {
			bool is_negative = take(scan, "-");

			if (!take_number(scan, 0, INT32_MAX, &index) || !take(scan, "]"))
				return fail(scan->error, "an index must be a number, in %s",
					    argument->text);
			step.index = is_negative ? -(s64)index : (s64)index;
		} else {
			return fail(scan->error, "'%s' is left over in %s", scan->at,
				    argument->text);
		}
		vec_push_in(scan->arena, &argument->steps, step);
	}
	return true;
}

/* Parses the +OFFSET( ) around a raw argument. field.c checks the base, since it has the site. */
static bool parse_raw(struct scan *scan, struct event_argument *argument)
{
	size_t depth = 0;
	u64 offset;

	argument->kind = EVENT_RAW;
	for (; take(scan, "+") || take(scan, "-"); depth++) {
		take(scan, "u");
		if (!take_number(scan, 0, INT32_MAX, &offset) || !take(scan, "("))
			return fail(scan->error, "%s should be like +8(%%sp)", argument->text);
	}
	size_t length = strcspn(scan->at, "()");

	argument->base = arena_strndup(scan->arena, scan->at, length);
	scan->at += length;
	if (strspn(scan->at, ")") != depth || scan->at[depth])
		return fail(scan->error, "the brackets in %s do not match", argument->text);
	if (length < 2 || !strchr("%@$\\", argument->base[0]))
		return fail(scan->error, "%s has no register, symbol or $name to start from",
			    argument->text);
	return true;
}

static bool parse_value(struct scan *scan, struct event_argument *argument)
{
	argument->text = scan->at;
	if (streq(scan->at, "$vars") || streq(scan->at, "$params")) {
		argument->kind = streq(scan->at, "$vars") ? EVENT_VARIABLES : EVENT_PARAMETERS;
		return (!argument->name && !argument->type) ||
		       fail(scan->error, "%s takes no name and no type", scan->at);
	}
	if (take(scan, "$retval")) {
		argument->kind = EVENT_RESULT;
		return parse_steps(scan, argument);
	}
	if ((argument->base = take_identifier(scan)))
		return parse_steps(scan, argument);
	if (!*scan->at)
		return fail(scan->error, "an argument has no value");
	return parse_raw(scan, argument);
}

static bool cut_suffix(char *text, const char *suffix)
{
	if (!ends_with(text, suffix) || streq(text, suffix))
		return false;
	text[strlen(text) - strlen(suffix)] = '\0';
	return true;
}

static bool parse_argument(struct arena *arena, char *word, struct event_argument *argument,
			   struct error *error)
{
	if (strchr(word, '=')) {
		argument->name = strsep(&word, "=");
		if (!check_name(argument->name, "an argument", EVENT_FIELD_NAME_LIMIT, error))
			return false;
	}
	argument->is_user = cut_suffix(word, "@user");

	char *value = strsep(&word, ":");

	argument->is_user |= cut_suffix(value, "@user");
	argument->type = word;
	return (!word || check_type(word, error)) &&
	       parse_value(&(struct scan){ arena, value, error }, argument);
}

static char *next_word(struct arena *arena, const char **text)
{
	const char *start = *text + strspn(*text, blanks);
	size_t length = strcspn(start, blanks);

	*text = start + length;
	return length ? arena_strndup(arena, start, length) : NULL;
}

static bool parse_spec(struct arena *arena, const char *text, struct event_spec *spec,
		       struct error *error)
{
	struct scan scan = { arena, next_word(arena, &text) ?: "", error };

	if (!take_event_name(&scan, spec) || !parse_point(&scan, &spec->point))
		return false;
	for (char *word; (word = next_word(arena, &text));) {
		struct event_argument argument = {};

		if (!parse_argument(arena, word, &argument, error))
			return false;
		if (argument.kind == EVENT_RESULT && spec->point.kind != EVENT_AT_RETURN)
			return fail(error, "$retval is known only at FUNC%%return");
		vec_push_in(arena, &spec->arguments, argument);
	}
	return true;
}

bool event_spec_parse(struct arena *arena, const char *text, struct event_spec *spec,
		      struct error *error)
{
	*spec = (struct event_spec){};
	return parse_spec(arena, text, spec, error) ||
	       fail(error, "in the probe '%.200s': %s", text, error->text);
}

static bool take_lines(struct scan *scan, struct event_range *range)
{
	int count;

	if (!take(scan, ":"))
		return true;
	if (!take_line(scan, &range->first))
		return false;
	if (take(scan, "-"))
		return take_line(scan, &range->last) && range->last >= range->first;
	if (!take(scan, "+"))
		return true;
	if (!take_line(scan, &count) || !count || count > INT_MAX - range->first)
		return false;
	range->last = range->first + count - 1;
	return true;
}

bool event_range_parse(struct arena *arena, const char *text, struct event_range *range,
		       struct error *error)
{
	struct scan scan = { arena, text, error };

	*range = (struct event_range){ .last = INT_MAX };
	if (!take_subject(&scan, "@:", &range->function, &range->file))
		return fail(error, "in the lines '%.200s': %s", text, error->text);
	if (!take_lines(&scan, range) || !take_file(&scan, "@:", &range->file) || *scan.at)
		return fail(error, "the lines in '%.200s' should be like :10, :10-20 or :10+5",
			    text);
	return true;
}
