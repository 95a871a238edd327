/* Reads what Intel PT needs from a perf.data. Nothing in the file is trusted. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "path/hardware/pt.h"

enum sideband_kind {
	SIDEBAND_MAP,
	SIDEBAND_EXEC,
	SIDEBAND_FORK,
	SIDEBAND_RUN, /* the thread takes the processor */
};

struct sideband_event {
	u64 time, order;
	enum sideband_kind kind;
	u32 pid, tid, cpu;
	u32 parent;		   /* a process */
	struct path_region region; /* that is mapped */
	const char *path;
};

/* Some of the trace of one processor, or else of one thread, with nothing missing inside. */
struct trace_piece {
	u32 cpu, tid;
	u64 offset; /* of its start, in the kernel's buffer */
	struct text bytes;
	bool follows_loss;
};

struct perf_file {
	struct arena arena;
	struct pt_stream settings;
	bool is_by_cpu;
	VEC(struct sideband_event) events; /* by time */
	VEC(struct trace_piece) pieces;
	struct map build_ids; /* by path */
};

/* @file starts zeroed, and must be freed even after a failure. */
bool perf_file_read(struct perf_file *file, const char *name, const u8 *bytes, size_t size,
		    struct error *error);
void perf_file_free(struct perf_file *file);
