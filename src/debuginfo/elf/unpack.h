/* Undoes xz, zstd and gzip compression, as used for modules and debug sections. */
#pragma once

#include "base/error.h"
#include "base/text.h"

bool unpack_recognises(const void *bytes, size_t size);

/* Adds the contents to @text. Contents of more than 4 GiB are refused. */
bool unpack(const void *bytes, size_t size, struct text *text, struct error *error);
