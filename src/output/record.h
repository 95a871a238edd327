/* From a record of output (abi/format.h) to its text, or to its values. */
#pragma once

#include "output/output.h"
#include "stack/trace/traces.h"

/*
 * Adds the text of the record whose values begin at @values, and returns where the record ends.
 * @traces, which may be NULL, expands the tokens in its strings.
 */
const u64 *record_text(const struct record_format *record, const u64 *values, struct traces *traces,
		       struct text *text);

/* The same, but it passes the values to @sink. The format must have no `*` in it. */
const u64 *record_pass(const struct record_format *record, const u64 *values, struct traces *traces,
		       const struct output_sink *sink);

/* Where the word after @string is, in a record. */
static inline const u64 *record_after(const struct string *string)
{
	return (const u64 *)string + RECORD_STRING_SIZE(string->length) / sizeof(u64);
}
