/* Makes a recording from a perf.data, or from one raw hardware trace and the files of its code. */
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
	bool is_perf_data; /* so it names its own files and threads */
	const char *trace, *output;
	VEC(struct import_file) files;
	u32 pid;
	double ticks_per_second;
};

bool import_run(const struct import_options *options, struct error *error);
