/* A cursor over untrusted little-endian bytes. Reading past the end gives 0 and sets .failed. */
#pragma once

#include "base/base.h"

struct reader {
	const u8 *at, *end;
	bool failed;
};

static inline bool reader_skip(struct reader *reader, u64 size)
{
	if (size > (u64)(reader->end - reader->at)) {
		reader->at = reader->end;
		reader->failed = true;
		return false;
	}
	reader->at += size;
	return true;
}

/* Takes the next @size bytes, as a reader of their own. If there are too few, both readers fail. */
static inline struct reader reader_take(struct reader *reader, u64 size)
{
	const u8 *start = reader->at;

	return reader_skip(reader, size) ? (struct reader){ start, reader->at, false } :
					   (struct reader){ start, start, true };
}

/* @size is at most 8. */
static inline u64 reader_number(struct reader *reader, unsigned size)
{
	const u8 *start = reader->at;
	u64 value = 0;

	if (reader_skip(reader, size))
		memcpy(&value, start, size);
	return value;
}

/* An unsigned LEB128 number, of at most ten bytes. It steps over a signed one too. */
static inline u64 reader_leb(struct reader *reader)
{
	u64 value = 0;

	for (unsigned shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
		u8 byte = *reader->at++;

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	reader->failed = true;
	return 0;
}

static inline s64 reader_signed_leb(struct reader *reader)
{
	const u8 *start = reader->at;
	u64 value = reader_leb(reader), bits = 7 * (reader->at - start);

	return value && bits < 64 && value >> (bits - 1) ? value | ~0ULL << bits : value;
}

static inline const char *reader_string(struct reader *reader)
{
	const char *string = (const char *)reader->at;

	return reader_skip(reader, strnlen(string, reader->end - reader->at) + 1) ? string : "";
}
