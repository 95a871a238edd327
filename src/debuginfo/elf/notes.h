/* ELF notes, and the build ID that one of them contains. The bytes are not trusted. */
#pragma once

#include "base/base.h"

struct reader;

/* Reads on to the next note that has this @owner and @type, and gives its contents. */
bool notes_next(struct reader *notes, const char *owner, u32 type, struct reader *contents);

enum {
	BUILD_ID_LIMIT = 64
};

struct build_id {
	u32 size; /* 0 when there is none */
	u8 bytes[BUILD_ID_LIMIT];
};

struct build_id_text {
	char digits[2 * BUILD_ID_LIMIT + 1];
};

bool build_id_equal(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id_format(const struct build_id *id);

/* Finds the build ID among raw ELF notes, as in /sys/kernel/notes. */
bool build_id_from_notes(const void *notes, size_t size, struct build_id *id);
