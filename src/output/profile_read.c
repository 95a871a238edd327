/* Reads a saved profile back, for a comparison. The file may be anyone's. */
#include <zlib.h>

#include "base/inputs.h"
#include "base/reader.h"
#include "debuginfo/name/demangle.h"
#include "output/pprof.h"
#include "output/profile.h"

enum {
	SIZE_LIMIT = 1 << 30,
	DEPTH_LIMIT = 8192,
	CHUNK_SIZE = 1 << 16,
};

/* A stack as it is read, from its root. */
struct read_stack {
	struct profile_node *node;
	size_t depth;
};

static bool descend(struct profile *profile, struct read_stack *stack, const char *name)
{
	AUTO_TEXT struct text shown = {};

	symbol_add_escaped(&shown, name);

	/* A folded file cannot tell the two apart, so neither does a comparison. */
	for (size_t i = 0; i < shown.length; i++)
		shown.bytes[i] = (char)(shown.bytes[i] == ';' ? ':' : shown.bytes[i]);
	stack->node = profile_descend(profile, stack->node, LAYER_USER, text_string(&shown));
	return ++stack->depth <= DEPTH_LIMIT;
}

static bool read_folded(struct profile_reading *reading, char *text, struct error *error)
{
	for (size_t number = 1; text; number++) {
		char *line = strsep(&text, "\n"), *end;

		line[strcspn(line, "\r")] = '\0';
		if (!*line)
			continue;

		struct read_stack stack = { &reading->profile->root, 0 };
		char *space = strrchr(line, ' ');

		if (!space || space[1] < '0' || space[1] > '9')
			return fail(error, "line %zu is not a stack and a count", number);

		u64 weight = strtoull(space + 1, &end, 10);

		if (*end)
			return fail(error, "line %zu is not a stack and a count", number);
		*space = '\0';
		while (line)
			if (!descend(reading->profile, &stack, strsep(&line, ";")))
				return fail(error, "line %zu has over %d frames", number,
					    DEPTH_LIMIT);
		reading->add(stack.node, weight);
	}
	return true;
}

/* Takes a string of profile_html.c's, whose only escape is \u00XX, and ends it in place. */
static const char *take_string(char **at)
{
	char *start = *at, *to = start, *from = start;

	while (*from && *from != '"') {
		bool is_escape = starts_with(from, "\\u00") && from[4] && from[5];

		*to++ = (char)(is_escape ? strtol((char[]){ from[4], from[5], 0 }, NULL, 16) :
					   *from);
		from += is_escape ? strlen("\\u00XX") : 1;
	}
	*at = from + (*from != '\0');
	*to = '\0';
	return start;
}

/* A node of the page, until all of its children have been read. */
struct open_node {
	struct read_stack stack;
	u64 own;
};

struct open_nodes VEC_OF(struct open_node);

static void close_nodes(struct profile_reading *reading, struct open_nodes *path, size_t count)
{
	for (; path->count > count; path->count--)
		reading->add(vec_last(path)->stack.node, vec_last(path)->own);
}

static bool read_page(struct profile_reading *reading, char *text, struct error *error)
{
	char *at = strstr(text, ",\"frames\":["), *nodes = strstr(text, "\n\"nodes\":[");
	AUTO_VEC struct open_nodes path = {};
	AUTO_VEC struct names names = {};

	if (!at || !nodes || strstr(text, ",\"isComparison\":true"))
		return fail(error, "it is not the page of one profile");
	reading->unit = strstr(text, ",\"offCpu\":true") ? UNIT_WAITING : UNIT_SAMPLES;
	*nodes = '\0';
	while ((at = strstr(at, "\n[")) && (at = strchr(at, '"'))) {
		at++;
		vec_push(&names, take_string(&at));
	}
	for (at = nodes + strlen("\n\"nodes\":["); *at == '['; at += *at == ',') {
		u64 row[3]; /* the depth, the frame and the total weight */

		for (size_t i = 0; i < ARRAY_SIZE(row); i++)
			row[i] = *at ? strtoull(at + 1, &at, 10) : UINT64_MAX;
		if (*at != ']' || row[0] > path.count || row[1] >= names.count)
			return fail(error, "it is damaged");
		at++;
		close_nodes(reading, &path, row[0]);

		struct open_node node = { { &reading->profile->root, 0 }, row[2] };

		if (path.count) {
			node.stack = vec_last(&path)->stack;
			vec_last(&path)->own -= MIN(row[2], vec_last(&path)->own);
		}
		if (!descend(reading->profile, &node.stack, names.items[row[1]]))
			return fail(error, "a stack has over %d frames", DEPTH_LIMIT);
		vec_push(&path, node);
	}
	close_nodes(reading, &path, 0);
	return *at == ']' || fail(error, "it is damaged");
}

/* One field of a protocol buffer. A number is also given as its bytes, like a packed list of one.
 */
struct wire_field {
	u64 number;
	struct reader bytes;
};

static bool next_field(struct reader *message, struct wire_field *field)
{
	if (message->failed || message->at == message->end)
		return false;

	u64 tag = reader_leb(message);
	u64 size = tag % 8 == WIRE_BYTES ? reader_leb(message) : 0;
	const u8 *start = message->at;

	if (tag % 8 == WIRE_NUMBER)
		reader_leb(message);
	else
		reader_skip(message, size);
	message->failed |= tag % 8 != WIRE_NUMBER && tag % 8 != WIRE_BYTES;
	*field = (struct wire_field){ tag / 8, { start, message->at, false } };
	return !message->failed;
}

/* The first number in that field of @message, or 0. */
static u64 number_in(struct reader message, u64 number)
{
	for (struct wire_field field; next_field(&message, &field);)
		if (field.number == number)
			return reader_leb(&field.bytes);
	return 0;
}

struct pprof_tables {
	struct arena arena;
	struct names strings;
	struct map functions, locations; /* their messages, by ID */
};

static const char *string_in(const struct pprof_tables *tables, struct reader message, u64 number)
{
	u64 index = number_in(message, number);

	return index < tables->strings.count ? tables->strings.items[index] : "";
}

static bool descend_location(struct profile *profile, const struct pprof_tables *tables,
			     struct read_stack *stack, u64 id)
{
	const struct reader *location = map_get_number(&tables->locations, id);
	struct reader rest = location ? *location : (struct reader){};
	AUTO_VEC struct names names = {};

	for (struct wire_field field; next_field(&rest, &field);) {
		const struct reader *function =
			field.number == LOCATION_LINE ?
				map_get_number(&tables->functions,
					       number_in(field.bytes, LINE_FUNCTION)) :
				NULL;

		if (function)
			vec_push(&names, string_in(tables, *function, FUNCTION_NAME));
	}
	if (!names.count)
		return location && descend(profile, stack, "[unknown]");
	for (size_t i = names.count; i--;) {
		AUTO_FREE char *name = xasprintf("%s%s", names.items[i],
						 i + 1 < names.count ? PROFILE_INLINED : "");

		if (!descend(profile, stack, name))
			return false;
	}
	return true;
}

static bool read_sample(struct profile_reading *reading, const struct pprof_tables *tables,
			struct reader sample)
{
	struct read_stack stack = { &reading->profile->root, 0 };
	u64 weight = number_in(sample, SAMPLE_VALUES);
	AUTO_VEC VEC(u64) ids = {};

	for (struct wire_field field; next_field(&sample, &field);)
		while (field.number == SAMPLE_LOCATIONS && !field.bytes.failed &&
		       field.bytes.at < field.bytes.end)
			vec_push(&ids, reader_leb(&field.bytes));
	for (size_t i = ids.count; i--;)
		if (!descend_location(reading->profile, tables, &stack, ids.items[i]))
			return false;
	if (ids.count)
		reading->add(stack.node, weight);
	return !sample.failed;
}

static void note_field(struct pprof_tables *tables, const struct wire_field *field)
{
	struct map *table = field->number == PROFILE_FUNCTION ? &tables->functions :
			    field->number == PROFILE_LOCATION ? &tables->locations :
								NULL;

	if (table)
		*map_put_number(table, number_in(field->bytes, LOCATION_ID)) =
			arena_copy(&tables->arena, &field->bytes, sizeof(field->bytes));
	if (field->number == PROFILE_STRING)
		vec_push_in(&tables->arena, &tables->strings,
			    arena_strndup(&tables->arena, (const char *)field->bytes.at,
					  field->bytes.end - field->bytes.at));
}

static bool read_pprof(struct profile_reading *reading, struct reader whole, struct error *error)
{
	struct pprof_tables tables = {};
	struct wire_field field;
	struct reader rest = whole;

	tables.functions.arena = tables.locations.arena = &tables.arena;
	while (next_field(&rest, &field))
		note_field(&tables, &field);
	for (rest = whole; next_field(&rest, &field);) {
		if (field.number == PROFILE_SAMPLE_TYPE && !reading->unit)
			reading->unit =
				streq(string_in(&tables, field.bytes, TYPE_NAME), PPROF_OFF_CPU) ?
					UNIT_WAITING :
					UNIT_SAMPLES;
		if (field.number == PROFILE_SAMPLE && !read_sample(reading, &tables, field.bytes))
			rest.failed = true;
	}
	arena_free(&tables.arena);
	return (!rest.failed && reading->unit) || fail(error, "it is no whole pprof profile");
}

/* zlib passes on a file that is not compressed as it is. */
static bool read_unzipped(const char *path, struct text *text, struct error *error)
{
	gzFile file = gzopen(path, "rbe");
	int count = CHUNK_SIZE, code = Z_OK;

	if (!file)
		return fail(error, "%s", strerror(errno));
	while (count == CHUNK_SIZE && text->length < SIZE_LIMIT) {
		count = gzread(file, text_extend(text, CHUNK_SIZE), CHUNK_SIZE);
		text_truncate(text, text->length - CHUNK_SIZE + MAX(count, 0));
	}
	gzerror(file, &code);
	if (code != Z_OK)
		error_set(error, 0, "%s", code == Z_ERRNO ? strerror(errno) : "it is damaged");
	gzclose(file);
	return code == Z_OK && (count < CHUNK_SIZE || fail(error, "it is over 1 GiB"));
}

bool profile_read(struct profile_reading *reading, const char *path, struct error *error)
{
	AUTO_TEXT struct text text = {};
	bool is_read = read_unzipped(path, &text, error);

	inputs_add_path(path);
	reading->unit = UNIT_UNKNOWN;
	if (is_read && memchr(text.bytes, '\0', text.length))
		is_read = read_pprof(reading,
				     (struct reader){ (const u8 *)text.bytes,
						      (const u8 *)text.bytes + text.length, false },
				     error);
	else if (is_read && starts_with(text.bytes, "<!DOCTYPE html>"))
		is_read = read_page(reading, text.bytes, error);
	else if (is_read)
		is_read = read_folded(reading, text.bytes, error);
	return is_read || fail(error, "cannot read the profile %s: %s", path, error->text);
}
