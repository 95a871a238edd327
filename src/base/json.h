/* Pieces of JSON text. */
#pragma once

#include "base/text.h"

/* Adds a quoted string, or null for NULL. A byte that is not part of UTF-8 becomes U+FFFD. */
void json_add_string(struct text *text, const char *string);
