#include "path/file/format.h"

#include <zlib.h>

_Static_assert(sizeof(struct format_header) == 16 && sizeof(struct format_chunk) == 32,
	       "headers have no padding");

void format_add_number(struct text *text, u64 number)
{
	u8 bytes[10];

	text_add(text, bytes, format_put(bytes, number) - bytes);
}

void format_add_bytes(struct text *text, const void *bytes, size_t size)
{
	format_add_number(text, size);
	text_add(text, bytes, size);
}

u64 format_get_up_to(struct reader *input, u64 limit)
{
	u64 number = reader_leb(input);

	if (number <= limit)
		return number;
	input->failed = true;
	return 0;
}

struct reader format_get_bytes(struct reader *input)
{
	struct reader bytes = reader_take(input, reader_leb(input));

	bytes.failed = input->failed;
	return bytes;
}

u32 format_checksum(const void *bytes, size_t size)
{
	return crc32(0, bytes, size);
}
