/*
 * The kprobes that watch chosen kernel functions. Each branch gets one. So does the start of each
 * function, and each place where the path can be taken up again after a branch that the kernel
 * refuses to probe.
 */
#pragma once

#include "path/kernel/ftrace.h"
#include "path/kernel/image.h"
#include "path/kernel/outcome.h"

struct kernel_site {
	const struct kernel_function *function;
	struct instruction instruction;
	struct branch_outcome outcome;
	bool is_branch; /* or a trap */
	bool is_entry;	/* the first to be passed when the function is called */
	bool is_armed;	/* only a branch can fail to be */
};

/* Starts zeroed. */
struct kernel_sites {
	VEC(struct kernel_site) all;	   /* by the number that its probe reports */
	VEC(struct kernel_site *) ordered; /* by address */
	VEC(struct kernel_function *) functions;
	char event[48];
};

/* Reads the functions that match @patterns. Do it before ftrace patches them. */
bool sites_choose(struct kernel_sites *sites, struct kernel_image *image,
		  const struct names *patterns, struct error *error);

/* Defines .event with a probe at each site. Its fields are "site" and "value". */
bool sites_arm(struct kernel_sites *sites, struct kernel_image *image, struct ftrace *ftrace,
	       struct error *error);

/* Warns if the kernel has had to skip any hits. */
void sites_report_misses(const struct kernel_sites *sites);
void sites_free(struct kernel_sites *sites);

/* The first site that code which runs straight on from @address comes to; or NULL. */
const struct kernel_site *sites_ahead(const struct kernel_sites *sites, u64 address);
