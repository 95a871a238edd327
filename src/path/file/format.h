/*
 * The bytes of a recording, as its writer and its reader share them. docs/path-format.md is the
 * specification. Every release reads every earlier version, so nothing here may change its meaning.
 */
#pragma once

#include "base/reader.h"
#include "base/text.h"
#include "path/file/event.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are read and written in place");

#define FORMAT_MAGIC "SPILPATH"

enum {
	FORMAT_VERSION = 1,
	FORMAT_CHUNK_LIMIT = 60 * 1024,	 /* of a chunk's contents */
	FORMAT_STORED_LIMIT = 62 * 1024, /* of the same, compressed */
	FORMAT_TEXT_LIMIT = 4096,
	FORMAT_RUN_LIMIT = 1 << 20,
	FORMAT_PREDICTIONS = 1 << 14,
};

struct format_header {
	char magic[8];
	u16 version, machine;
	u32 checksum; /* of what precedes it */
};

enum format_chunk_type {
	CHUNK_DEFINITIONS = 1,
	CHUNK_EVENTS = 2,
	CHUNK_END = 3,
};

enum {
	CHUNK_FRESH = 1 /* it can be decoded without the stream's earlier chunks */
};

struct format_chunk {
	u8 type, flags;
	u16 stored_size, size, reserved;
	u32 stream, sequence;
	u64 time;
	u32 contents_checksum; /* as stored */
	u32 checksum;	       /* of what precedes it */
};

enum format_definition {
	DEFINE_OBJECT = 1,
	DEFINE_CHECK = 2,
	DEFINE_SYMBOL = 3,
	DEFINE_REGION = 4,
	DEFINE_CODE = 5,
	DEFINE_EDGE = 6,
	DEFINE_STREAM = 7,
};

/* A token is a count of edges that went as predicted, times four, plus one of these. */
enum format_token {
	TOKEN_SECOND = 0, /* the edge that was the second guess */
	TOKEN_EDGE = 1,
	TOKEN_TIME = 2,
	TOKEN_NOTE = 3,
};

/* The last two different edges that followed an edge. */
struct format_prediction {
	u32 first, second;
};

static inline struct format_prediction *format_predict(struct format_prediction *table, u32 edge)
{
	return &table[edge % FORMAT_PREDICTIONS];
}

static inline void format_learn(struct format_prediction *prediction, u32 edge)
{
	prediction->second = prediction->first;
	prediction->first = edge;
}

static inline u64 format_zigzag(s64 number)
{
	return (u64)number << 1 ^ (u64)(number >> 63);
}

static inline s64 format_unzigzag(u64 number)
{
	return (s64)(number >> 1) ^ -(s64)(number & 1);
}

/* Writes at most 10 bytes of LEB128, and returns their end. */
static inline u8 *format_put(u8 *at, u64 number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at++ = number;
	return at;
}

void format_add_number(struct text *text, u64 number);
void format_add_bytes(struct text *text, const void *bytes, size_t size); /* after their size */

/* A number above @limit fails @input. */
u64 format_get_up_to(struct reader *input, u64 limit);
struct reader format_get_bytes(struct reader *input);

u32 format_checksum(const void *bytes, size_t size);
