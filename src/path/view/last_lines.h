/* The source lines that a thread ran last. */
#pragma once

#include "base/text.h"

/* Adds up to @count, under a heading. It prefers those whose source is on this machine. */
void last_lines_add(const char *file, u32 tid, size_t count, struct text *out);
