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

/* @size is at most 8. */
static inline u64 reader_number(struct reader *reader, unsigned size)
{
	const u8 *start = reader->at;
	u64 value = 0;

	if (reader_skip(reader, size))
		memcpy(&value, start, size);
	return value;
}

/* An unsigned LEB128 number. It steps over a signed one too. */
static inline u64 reader_leb(struct reader *reader)
{
	u64 value = 0;

	for (unsigned shift = 0; reader->at < reader->end; shift += 7) {
		u8 byte = *reader->at++;

		if (shift < 64)
			value |= (u64)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	reader->failed = true;
	return 0;
}

static inline const char *reader_string(struct reader *reader)
{
	const char *string = (const char *)reader->at;

	return reader_skip(reader, strnlen(string, reader->end - reader->at) + 1) ? string : "";
}
