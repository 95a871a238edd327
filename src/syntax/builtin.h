/* The files under tapset/, and an index of what they define. embed_tapsets.py writes these. */
#pragma once

#include "syntax/library.h"

struct builtin_definition {
	enum definition_kind kind;
	u32 file; /* in builtin_files */
	const char *name;
};

extern const struct source builtin_files[];
extern const size_t builtin_file_count;

/* Sorted by kind, name and file. Both branches of a conditional are in it. */
extern const struct builtin_definition builtin_definitions[];
extern const size_t builtin_definition_count;
