/* Which files a process probe means, and in which processes it fires. */
#pragma once

#include "debuginfo/elf/objects.h"
#include "provider/provider.h"

/* A link of uprobes, with the file that they are in. */
struct probed_link {
	struct object *object;
	int fd; /* or -1, where a filter only tests that the file is the running program */
	bool is_in_caller; /* see provider/uprobe/callers.h */
};

struct probed_links VEC_OF(struct probed_link);

/*
 * Whoever attaches uprobes notes each link here, so that the session can watch the file for being
 * replaced. The descriptor must stay open until the session ends.
 */
void probed_links_add(struct resolver *resolver, struct object *object, int fd);
struct probed_links *probed_links(struct resolver *resolver);

/* One file that the start of a probe point names. */
struct process_file {
	struct object *object;
	const char *prefix; /* resolved: `process("/bin/ls").library("/lib/libc.so.6")` */
	struct site_filter filter;
	int pid; /* of process(PID), where the kernel can confine probes to it; or 0 */
};

struct process_files VEC_OF(struct process_file);

/*
 * Finds the files meant by `process`, `process("glob")` or `process(PID)`, and then perhaps
 * `.library("glob")`, in @point. They are in the resolver's arena. Finding none is a failure.
 */
bool process_files_find(struct resolver *resolver, const struct point *point,
			struct process_files *files, struct error *error);

/* Whether some point that process_files_find() was given can fire in a process. */
bool process_is_probed(struct resolver *resolver, int pid, bool is_in_target_set);

/*
 * The filter for a `process` component that names no file to probe, as in process("a").begin. It
 * confines the probe to that process or program; and under -c or -x, to the target set.
 */
bool process_scope(struct resolver *resolver, const struct point *point, struct site_filter *filter,
		   struct error *error);
