#include "output/record.h"

#include "base/json.h"
#include "runtime/conversion.h"

struct sink {
	struct text *text;
	const char *source;
};

INLINE void put_word(const struct sink *sink, u64 word, u64 count)
{
	text_add(sink->text, &word, count);
}

INLINE void put_repeated(const struct sink *sink, char byte, u64 count)
{
	text_add_repeated(sink->text, byte, count);
}

INLINE void put_source(const struct sink *sink, u64 count)
{
	text_add(sink->text, sink->source, count);
}

INLINE void put_formatted_source(const struct sink *sink, u64 count, u64 style)
{
	for (u64 i = 0; i < count; i++) {
		u64 shown = rt_format_byte((u8)sink->source[i], style);

		put_word(sink, shown, PACKED_LENGTH(shown));
	}
}

INLINE u64 measure_formatted_source(const struct sink *sink, u64 count, u64 style)
{
	u64 length = 0;

	for (u64 i = 0; i < count; i++)
		length += PACKED_LENGTH(rt_format_byte((u8)sink->source[i], style));
	return length;
}

struct field {
	u64 style, layout;
};

static void add_bytes(struct text *text, struct field field, const char *bytes, size_t length)
{
	convert_bytes(&(struct sink){ text, bytes }, length, field.style, field.layout);
}

static void add_expanded(struct text *text, struct field field, const struct string *string,
			 struct traces *traces)
{
	if (!traces || FORMAT_CONVERSION(field.style) != 's' ||
	    !memchr(string->text, TOKEN_MARK, string->length)) {
		add_bytes(text, field, string->text, string->length);
		return;
	}

	AUTO_TEXT struct text expanded = {};

	traces_expand(traces, string->text, &expanded);
	add_bytes(text, field, text_string(&expanded), expanded.length);
}

static void add_json(struct text *text, struct field field, const struct string *string,
		     struct traces *traces)
{
	AUTO_TEXT struct text plain = {};

	add_expanded(&plain, field, string, traces);
	json_add_bytes(text, plain.bytes, plain.length);
}

static s64 measure(int given, const u64 **numbers)
{
	return given == FORMAT_FROM_ARGUMENT ? (s64) * (*numbers)++ : given;
}

const u64 *record_text(const struct record_format *record, const u64 *values, struct traces *traces,
		       struct text *text)
{
	const u64 *strings = values + record->number_count;

	vec_for_each(piece, &record->format.pieces) {
		if (!piece->conversion) {
			text_add_string(text, piece->text);
			continue;
		}

		s64 width = piece->width == FORMAT_UNSET ? 0 : measure(piece->width, &values);
		s64 precision = measure(piece->precision, &values);
		struct field field = { piece->conversion | piece->flags,
				       FORMAT_LAYOUT(width, precision) };

		if (format_takes_bytes(piece)) {
			(record->channel == CHANNEL_JSON ? add_json : add_expanded)(
				text, field, (const struct string *)strings, traces);
			strings = record_after((const struct string *)strings);
		} else {
			convert_number(&(struct sink){ text, NULL }, *values++, field.style,
				       field.layout);
		}
	}
	return strings;
}

const u64 *record_pass(const struct record_format *record, const u64 *values, struct traces *traces,
		       const struct output_sink *sink)
{
	const u64 *strings = values + record->number_count;
	struct output_value all[record->format.pieces.count + 1], *next = all;

	vec_for_each(piece, &record->format.pieces) {
		if (format_takes_bytes(piece)) {
			const struct string *string = (const struct string *)strings;

			*next++ = (struct output_value){
				.string = string->text,
				.trace = traces ? traces_find(traces, string->text) : NULL,
			};
			strings = record_after(string);
		} else if (piece->conversion) {
			*next++ = (struct output_value){ .number = *values++ };
		}
	}
	sink->take(sink->data, all);
	return strings;
}
