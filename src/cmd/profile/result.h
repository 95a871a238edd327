/* The file that a profile is written to, and its format. */
#pragma once

#include "output/profile.h"
#include "sys/destination.h"

enum profile_format {
	PROFILE_HTML,
	PROFILE_FOLDED,
	PROFILE_PPROF,
	PROFILE_BY_SUFFIX
};

extern const char *const profile_format_names[]; /* ends with NULL */

struct profile_result {
	const char *path; /* "-" is standard output */
	unsigned format;  /* enum profile_format */
	struct destination file;
};

/* Settles PROFILE_BY_SUFFIX. Each of these reports its own failure. */
bool result_choose_format(struct profile_result *result);

/* @profile has a frame for each address if the format is pprof, and else for each function. */
bool result_save(struct profile_result *result, struct profile *profile);

/* compare.c: writes what changed between two saved profiles. */
bool result_compare(struct profile_result *result, const char *before, const char *after);
