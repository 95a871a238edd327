/* Makes a recording of a command or of a running process. */
#pragma once

#include "path/kernel/kernel.h"

enum record_source {
	RECORD_AUTO,
	RECORD_TRANSLATE,
	RECORD_STEP,
	RECORD_PT,
	RECORD_BTS,
};

struct record_options {
	const char *output;
	enum record_source source;
	char **command; /* or NULL, for .pid */
	int pid;
	u64 duration;	 /* in nanoseconds, or 0 */
	u64 last;	 /* how many bytes to keep, or 0 for all */
	u64 cache_size;	 /* for the translated code of each process, or 0 for the default */
	bool time_calls; /* reads the clock at each call and return */
	struct kernel_options kernel;
	struct arena arena; /* for its lists */
};

/* Reports its own errors. Returns the exit status, which is the command's if all went well. */
int record_run(struct record_options *options);
