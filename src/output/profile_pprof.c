/* Writes a profile as the message of pprof's profile.proto. */
#include <zlib.h>

#include "output/profile.h"

/* The numbers of the fields used. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	LOCATION_ID = 1,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
};

enum {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2,
	GZIP_WINDOW = 16 + MAX_WBITS,
};

struct writer {
	const struct profile *profile;
	struct text message;
	u64 string_count;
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
	add_bytes(&writer->message, PROFILE_STRING, string, strlen(string));
	return writer->string_count++;
}

static void add_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
	AUTO_TEXT struct text type = {};

	add_number(&type, TYPE_NAME, add_string(writer, name));
	add_number(&type, TYPE_UNIT, add_string(writer, unit));
	add_part(&writer->message, field, &type);
}

/* A frame is one function with one location, and both have its index plus one as their id. */
static void add_frame(struct writer *writer, const struct profile_frame *frame)
{
	AUTO_TEXT struct text part = {}, line = {};

	add_number(&part, FUNCTION_ID, frame->index + 1);
	add_number(&part, FUNCTION_NAME, add_string(writer, frame->name));
	add_part(&writer->message, PROFILE_FUNCTION, &part);
	add_number(&line, LINE_FUNCTION, frame->index + 1);
	add_number(&part, LOCATION_ID, frame->index + 1);
	add_part(&part, LOCATION_LINE, &line);
	add_part(&writer->message, PROFILE_LOCATION, &part);
}

static void add_sample(void *data, const struct profile_node *node, u32 depth UNUSED)
{
	struct writer *writer = data;
	AUTO_TEXT struct text sample = {}, list = {};

	if (!node->own)
		return;
	for (const struct profile_node *at = node; at->frame; at = at->parent)
		add_varint(&list, at->frame->index + 1);
	add_part(&sample, SAMPLE_LOCATIONS, &list);
	add_varint(&list, node->own);
	if (!writer->profile->is_off_cpu)
		add_varint(&list, node->own * writer->profile->period_ns);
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
	if (profile->is_off_cpu) {
		add_type(&writer, PROFILE_SAMPLE_TYPE, "off_cpu", "microseconds");
	} else {
		add_type(&writer, PROFILE_SAMPLE_TYPE, "samples", "count");
		add_type(&writer, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
		add_type(&writer, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
		add_number(&writer.message, PROFILE_PERIOD, profile->period_ns);
	}
	add_number(&writer.message, PROFILE_DURATION, profile->duration_ns);
	vec_for_each(frame, &profile->frames)
		add_frame(&writer, *frame);
	profile_walk(profile, add_sample, &writer);
	add_gzipped(text, &writer.message);
	text_free(&writer.message);
}
