/* Pieces of JSON text. */
#pragma once

#include "base/text.h"

/* Adds a quoted string, or null for NULL. A byte that is not part of UTF-8 becomes U+FFFD. */
void json_add_string(struct text *text, const char *string);
void json_add_bytes(struct text *text, const char *bytes, size_t size);

/* The same for a page's script element. With no `<` in it, it cannot end that or open a comment. */
void json_add_script_string(struct text *text, const char *string);

/* Adds `,"name":"string"`. */
void json_add_member(struct text *text, const char *name, const char *string);

/* Adds the line that stands for plain output under --json. */
void json_add_print(struct text *text, const char *bytes, size_t size);
