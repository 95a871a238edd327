/* Writes a profile as the message of pprof's profile.proto. */
#include <zlib.h>

#include "output/pprof.h"
#include "output/profile.h"

enum {
	GZIP_WINDOW = 16 + MAX_WBITS
};

struct writer {
	const struct profile *profile;
	struct text message;
	struct map strings;   /* the index of each, plus one */
	struct map functions; /* their IDs, by the indexes of their name and file */
};

static void add_varint(struct text *text, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		text_add_char(text, (char)(value | 0x80));
	text_add_char(text, (char)value);
}

static void add_number(struct text *text, unsigned field, u64 value)
{
	add_varint(text, field << 3 | WIRE_NUMBER);
	add_varint(text, value);
}

static void add_bytes(struct text *text, unsigned field, const char *bytes, size_t size)
{
	add_varint(text, field << 3 | WIRE_BYTES);
	add_varint(text, size);
	text_add(text, bytes, size);
}

/* Adds @part as a field, and empties it. */
static void add_part(struct text *text, unsigned field, struct text *part)
{
	add_bytes(text, field, text_string(part), part->length);
	text_truncate(part, 0);
}

static u64 add_string(struct writer *writer, const char *string)
{
	void **index = map_put(&writer->strings, string);

	if (!*index) {
		*index = (void *)writer->strings.count;
		add_bytes(&writer->message, PROFILE_STRING, string, strlen(string));
	}
	return (uintptr_t)*index - 1;
}

static void add_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
	AUTO_TEXT struct text type = {};

	add_number(&type, TYPE_NAME, add_string(writer, name));
	add_number(&type, TYPE_UNIT, add_string(writer, unit));
	add_part(&writer->message, field, &type);
}

static void add_mapping(struct writer *writer, const struct profile_mapping *mapping)
{
	AUTO_TEXT struct text part = {};

	add_number(&part, MAPPING_ID, mapping->index + 1);
	add_number(&part, MAPPING_START, mapping->start);
	add_number(&part, MAPPING_END, mapping->start + mapping->size);
	add_number(&part, MAPPING_FILE, add_string(writer, mapping->path));
	add_number(&part, MAPPING_BUILD_ID, add_string(writer, mapping->build_id));

	/* These keep pprof from looking the addresses up again. */
	for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINE_FRAMES; flag++)
		add_number(&part, flag, true);
	add_part(&writer->message, PROFILE_MAPPING, &part);
}

static void weigh_mappings(void *data, const struct profile_node *node, u32 depth UNUSED)
{
	u64 *weights = data;

	for (const struct profile_node *at = node; node->weight.own && at->frame; at = at->parent)
		if (at->frame->mapping && !strstr(at->frame->mapping->path, ".so"))
			weights[at->frame->mapping->index] += node->weight.own;
}

/* pprof takes the first for the program. */
static void add_mappings(struct writer *writer, struct profile *profile)
{
	AUTO_FREE u64 *weights = xcalloc(profile->mappings.count + 1, sizeof(u64));
	size_t first = 0;

	profile_walk(profile, weigh_mappings, weights);
	for (size_t i = 0; i < profile->mappings.count; i++)
		first = weights[i] > weights[first] ? i : first;
	for (size_t i = 0; i < profile->mappings.count; i++)
		add_mapping(writer, profile->mappings.items[(first + i) % profile->mappings.count]);
}

static u64 add_function(struct writer *writer, const struct symbol_line *line)
{
	u64 name = add_string(writer, line->function), file = add_string(writer, line->file ?: "");
	void **id = map_put_number(&writer->functions, name << 32 | file);
	AUTO_TEXT struct text part = {};

	if (!*id) {
		*id = (void *)writer->functions.count;
		add_number(&part, FUNCTION_ID, (uintptr_t)*id);
		add_number(&part, FUNCTION_NAME, name);
		add_number(&part, FUNCTION_FILE, file);
		add_part(&writer->message, PROFILE_FUNCTION, &part);
	}
	return (uintptr_t)*id;
}

static void add_line(struct writer *writer, struct text *location, const struct symbol_line *line)
{
	AUTO_TEXT struct text part = {};

	add_number(&part, LINE_FUNCTION, add_function(writer, line));
	add_number(&part, LINE_NUMBER, line->line);
	add_part(location, LOCATION_LINE, &part);
}

/* A frame is a location, whose ID is its index plus one. */
static void add_frame(struct writer *writer, const struct profile_frame *frame)
{
	AUTO_TEXT struct text part = {};

	add_number(&part, LOCATION_ID, frame->index + 1);
	add_number(&part, LOCATION_MAPPING, frame->mapping ? frame->mapping->index + 1 : 0);
	add_number(&part, LOCATION_ADDRESS, frame->address);
	vec_for_each(line, &frame->lines)
		add_line(writer, &part, line);
	if (!frame->lines.count)
		add_line(writer, &part, &(struct symbol_line){ .function = frame->name });
	add_part(&writer->message, PROFILE_LOCATION, &part);
}

static void add_sample(void *data, const struct profile_node *node, u32 depth UNUSED)
{
	struct writer *writer = data;
	AUTO_TEXT struct text sample = {}, list = {};

	if (!node->weight.own)
		return;
	for (const struct profile_node *at = node; at->frame; at = at->parent)
		add_varint(&list, at->frame->index + 1);
	add_part(&sample, SAMPLE_LOCATIONS, &list);
	add_varint(&list, node->weight.own);
	if (!writer->profile->heading.is_off_cpu)
		add_varint(&list, node->weight.own * writer->profile->heading.period_ns);
	add_part(&sample, SAMPLE_VALUES, &list);
	add_part(&writer->message, PROFILE_SAMPLE, &sample);
}

static void add_gzipped(struct text *text, const struct text *plain)
{
	z_stream stream = { .next_in = (Bytef *)plain->bytes, .avail_in = plain->length };

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8,
			 Z_DEFAULT_STRATEGY))
		BUG("zlib cannot start");
	stream.avail_out = deflateBound(&stream, plain->length);
	stream.next_out = (Bytef *)text_extend(text, stream.avail_out);
	if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
		BUG("zlib's bound is too low");
	text_truncate(text, text->length - stream.avail_out);
	deflateEnd(&stream);
}

void profile_write_pprof(struct profile *profile, struct text *text)
{
	struct writer writer = { .profile = profile };

	add_string(&writer, "");
	if (profile->heading.is_off_cpu) {
		add_type(&writer, PROFILE_SAMPLE_TYPE, PPROF_OFF_CPU, "microseconds");
	} else {
		add_type(&writer, PROFILE_SAMPLE_TYPE, "samples", "count");
		add_type(&writer, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
		add_type(&writer, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
		add_number(&writer.message, PROFILE_PERIOD, profile->heading.period_ns);
	}
	add_number(&writer.message, PROFILE_DURATION, profile->heading.duration_ns);
	add_mappings(&writer, profile);
	vec_for_each(frame, &profile->frames)
		add_frame(&writer, *frame);
	profile_walk(profile, add_sample, &writer);
	add_gzipped(text, &writer.message);
	text_free(&writer.message);
	map_free(&writer.strings);
	map_free(&writer.functions);
}
