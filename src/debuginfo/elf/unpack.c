#include "debuginfo/elf/unpack.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum {
	CHUNK_SIZE = 1 << 18,
	DECODER_MEMORY = 1 << 28
};

static const u64 content_limit = (u64)4 << 30;

static bool unpack_xz(const u8 *bytes, size_t size, struct text *text)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, DECODER_MEMORY, 0);

	stream.next_in = bytes;
	stream.avail_in = size;
	while (status == LZMA_OK && text->length < content_limit) {
		stream.next_out = (u8 *)text_extend(text, CHUNK_SIZE);
		stream.avail_out = CHUNK_SIZE;
		status = lzma_code(&stream, LZMA_FINISH);
		text_truncate(text, text->length - stream.avail_out);
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

static bool unpack_zstd(const u8 *bytes, size_t size, struct text *text)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = { bytes, size, 0 };
	bool finished = false;

	while (stream && !finished && text->length < content_limit) {
		ZSTD_outBuffer out = { text_extend(text, CHUNK_SIZE), CHUNK_SIZE, 0 };
		size_t wanted = ZSTD_decompressStream(stream, &out, &in);

		text_truncate(text, text->length - (out.size - out.pos));
		finished = wanted == 0 && in.pos == in.size;
		if (ZSTD_isError(wanted) || (in.pos == in.size && out.pos == 0))
			break;
	}
	ZSTD_freeDStream(stream);
	return finished;
}

static bool unpack_gzip(const u8 *bytes, size_t size, struct text *text)
{
	z_stream stream = { .next_in = (u8 *)bytes, .avail_in = MIN(size, UINT32_MAX) };
	int status = inflateInit2(&stream, MAX_WBITS + 16); /* 16 asks for the gzip wrapper */

	while (status == Z_OK && text->length < content_limit) {
		stream.next_out = (u8 *)text_extend(text, CHUNK_SIZE);
		stream.avail_out = CHUNK_SIZE;
		status = inflate(&stream, Z_NO_FLUSH);
		text_truncate(text, text->length - stream.avail_out);
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static const struct packing {
	const char *name, *magic;
	bool (*unpack)(const u8 *bytes, size_t size, struct text *text);
} packings[] = {
	{ "xz", "\3757zXZ", unpack_xz },
	{ "zstd", "\x28\xb5\x2f\xfd", unpack_zstd },
	{ "gzip", "\x1f\x8b", unpack_gzip },
};

static const struct packing *find_packing(const void *bytes, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(packings); i++) {
		size_t length = strlen(packings[i].magic);

		if (size >= length && memcmp(bytes, packings[i].magic, length) == 0)
			return &packings[i];
	}
	return NULL;
}

bool unpack_recognises(const void *bytes, size_t size)
{
	return find_packing(bytes, size) != NULL;
}

bool unpack(const void *bytes, size_t size, struct text *text, struct error *error)
{
	const struct packing *packing = find_packing(bytes, size);

	if (!packing)
		return fail(error, "its compression is of an unknown kind");
	if (!packing->unpack(bytes, size, text))
		return fail(error, "its %s data is damaged or too large", packing->name);
	return true;
}
