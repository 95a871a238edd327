/* Makes a recording of one thread from a raw hardware trace and the files of its code. */
#pragma once

#include "base/vec.h"
#include "path/hardware/replay.h"

struct import_file {
	const char *path;
	u64 base; /* where its lowest segment was loaded */
	bool has_base;
};

struct import_options {
	enum hardware_kind kind;
	const char *trace, *output;
	VEC(struct import_file) files;
	u32 pid;
	double ticks_per_second;
};

bool import_run(const struct import_options *options, struct error *error);
