/* Attaching, for every family of process probes. */
#pragma once

#include "provider/uprobe/process_files.h"
#include "sys/uprobe.h"

/* The hook that a uprobe site should name. */
enum hook uprobes_hook(void);

struct uprobe_placement {
	struct object *object;
	int pid;	     /* of process(PID), or 0 */
	struct uprobe probe; /* uprobes_attach() supplies the cookie */
};

/*
 * A provider's .attach, where the data of each site begins with its placement. It uses as few links
 * as it can. Sites that the kernel refuses are skipped as a loss, unless that leaves none.
 */
bool uprobes_attach(struct attachment *attachment, struct error *error);

/* One link for all of @probes or none; or -1. Without uprobe_multi, it takes only one. */
int uprobes_link(int program, struct object *object, int pid, const struct uprobe *probes,
		 size_t count, struct error *error);
