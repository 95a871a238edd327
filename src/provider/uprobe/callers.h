/*
 * Puts uprobes at the return addresses of running processes (abi/calls.h). It shares nothing with
 * the resolver, so that a thread of its own can use it.
 */
#pragma once

#include "provider/uprobe/process_files.h"

/* Zeroed, it is empty. */
struct callers {
	struct arena arena;
	struct map objects, probed;
	struct probed_links new_links; /* for its user to take over */
};

/*
 * Attaches @program, which serves @site, at @address in the process that has @thread, unless it is
 * there. It gives where the breakpoint is in that process, or 0 if there is no need of one.
 */
bool callers_probe(struct callers *callers, int program, const struct site *site, int thread,
		   u64 address, u64 *breakpoint, struct error *error);

struct caller_probe {
	u64 address, cookie;
};

struct caller_probes VEC_OF(struct caller_probe);

/* Adds where callers_probe() would attach in that process, for one who places probes otherwise. */
bool callers_find(struct callers *callers, int thread, u64 address, struct caller_probes *found,
		  struct error *error);
void callers_free(struct callers *callers);
