/* The command line of a script, which is stap's. */
#pragma once

#include "sema/program.h"

enum listing_mode {
	LIST_NOTHING,
	LIST_POINTS,
	LIST_VARIABLES
};

struct options {
	const char *path; /* of the script; "-" is standard input */
	const char *text; /* -e, or the pattern of -l and -L */
	enum listing_mode listing;
	struct names arguments, folders, assignments;
	struct limits limits;
	int last_pass;

	const char *command;
	int target;
	u64 duration_ns, ring_size;
	const char *output;
	const char *release, *sysroot;
	bool guru_mode, all_in_kernel, skip_bad_variables;
};

enum options_outcome {
	OPTIONS_READY,
	OPTIONS_ANSWERED, /* -h or -V */
	OPTIONS_REFUSED,  /* and it has said why */
};

enum options_outcome options_parse(struct arena *arena, int argc, char **argv,
				   struct options *options);

/* What a script gets when no option says otherwise. */
struct options options_defaults(void);
