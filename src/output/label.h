/* The values of labels, in Prometheus's text format. */
#pragma once

#include "base/text.h"

/*
 * Adds @value between quotes. A byte that is not UTF-8 is written as \xNN, so that distinct values
 * stay distinct. With @is_quoted, a value that already has quotes and C's escapes keeps their
 * meaning.
 */
void label_add_value(struct text *text, const char *value, bool is_quoted);
