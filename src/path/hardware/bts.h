/* Decodes the records of Intel's Branch Trace Store. */
#pragma once

#include "path/hardware/replay.h"

struct bts_record {
	u64 from, to, flags;
};

/* Records have no times, so they are spread evenly up to @end_time. */
void bts_decode(struct replay *replay, const u8 *bytes, size_t size, u64 end_time);

/* Adds the instructions after the last branch, up to @address, if the code leads straight there. */
void bts_run_to(struct replay *replay, u64 address);
