/* A growable run of bytes, kept terminated. A zeroed struct text is empty. */
#pragma once

#include <stdarg.h>

#include "base/base.h"

struct text {
	char *bytes;
	size_t length, capacity;
};

#define AUTO_TEXT CLEANUP(text_free)

void text_add(struct text *text, const void *bytes, size_t length);
void text_add_string(struct text *text, const char *string);
void text_add_char(struct text *text, char c);
void text_add_repeated(struct text *text, char c, size_t count);
PRINTF_LIKE(2, 3) void text_printf(struct text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_vprintf(struct text *text, const char *format, va_list arguments);

/* In a function whose parameters end with `@format, ...`: their output, as a new struct text. */
#define FORMAT_ARGUMENTS(format)                                                                   \
	({                                                                                         \
		struct text text_ = {};                                                            \
		va_list arguments_;                                                                \
		va_start(arguments_, format);                                                      \
		text_vprintf(&text_, format, arguments_);                                          \
		va_end(arguments_);                                                                \
		text_;                                                                             \
	})

/* Adds @path without its "." parts, and with each ".." undoing the part before. */
void text_add_tidy_path(struct text *text, const char *path);

/* Adds @string between double quotes, with C's escapes. */
void text_add_quoted(struct text *text, const char *string);

/* Adds bytes that a terminal only shows: control characters, tabs aside, become \xNN. */
void text_add_printable(struct text *text, const char *bytes, size_t length);

enum {
	UTF8_LIMIT = 4
};

/* The length of the well-formed character that begins @size bytes, of at least one; or 0. */
size_t utf8_length(const char *bytes, size_t size);

/* Adds @length bytes for the caller to fill, and returns where they begin. */
char *text_extend(struct text *text, size_t length);
void text_truncate(struct text *text, size_t length);

/* The contents, never NULL; valid until the text next changes. */
const char *text_string(const struct text *text);
void text_free(struct text *text);
