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

u64 format_get_up_to(struct format_input *input, u64 limit)
{
	u64 number = format_get(input);

	if (number <= limit)
		return number;
	input->bad = true;
	return 0;
}

struct format_input format_get_bytes(struct format_input *input)
{
	u64 size = format_get(input);

	if (size > (u64)(input->end - input->at)) {
		input->bad = true;
		size = 0;
	}
	input->at += size;
	return (struct format_input){ input->at - size, input->at, input->bad };
}

u32 format_checksum(const void *bytes, size_t size)
{
	return crc32(0, bytes, size);
}
