/* Decodes the Intel PT of a perf.data into a stream for each thread. */
#pragma once

#include "path/hardware/loaded.h"
#include "path/hardware/pt.h"

struct perf_data {
	const char *name;
	const u8 *bytes;
	size_t size;
	struct loaded_files *files;
	struct pt_progress progress;
};

bool perf_data_decode(const struct perf_data *data, struct replay_totals *totals,
		      struct error *error);
