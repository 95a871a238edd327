/* What the user asked of `spile path record`. */
#pragma once

#include "base/vec.h"

enum record_source {
	RECORD_AUTO,
	RECORD_TRANSLATE,
	RECORD_STEP,
	RECORD_PT,
	RECORD_BTS,
};

struct kernel_options {
	bool calls;
	struct names call_patterns; /* empty for all */
	struct names branch_patterns;
	u64 buffer_size; /* for each CPU, or 0 for the default */
};

struct record_options {
	const char *output;
	enum record_source source;
	char **command; /* or NULL, to attach to .pid */
	int pid;
	u64 duration;	     /* in nanoseconds, or 0 */
	u64 last;	     /* how many bytes to keep, or 0 for all */
	u64 cache_size;	     /* for the translated code of each process, or 0 for the default */
	bool time_calls;     /* reads the clock at each call and return */
	bool sees_calls;     /* every system call is made from the program's own code */
	bool is_quiet;	     /* shows no progress */
	struct names within; /* patterns for the functions whose calls alone are kept, if any */
	u64 slower_than;     /* such a call must be, in nanoseconds; or 0 */
	struct kernel_options kernel;
	struct arena arena; /* for the lists of patterns */
};

static inline bool record_wants_kernel(const struct record_options *options)
{
	return options->kernel.calls || options->kernel.branch_patterns.count;
}
