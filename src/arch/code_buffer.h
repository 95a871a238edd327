/* Machine code that is being written here, to run at another address or in another process. */
#pragma once

#include "base/base.h"

/* The caller sees to it that there is room. */
struct code_buffer {
	u8 *bytes;
	u64 address; /* at which the first byte will run */
	u32 used;
};

static inline void code_bytes(struct code_buffer *buffer, const void *bytes, size_t size)
{
	memcpy(buffer->bytes + buffer->used, bytes, size);
	buffer->used += size;
}

#define code_emit(buffer, ...)                                                                     \
	code_bytes(buffer, (const u8[]){ __VA_ARGS__ }, sizeof((u8[]){ __VA_ARGS__ }))
#define code_u32(buffer, number) code_bytes(buffer, &(u32){ number }, sizeof(u32))
#define code_u64(buffer, number) code_bytes(buffer, &(u64){ number }, sizeof(u64))
