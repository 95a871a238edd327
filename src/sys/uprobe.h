/* Attaches BPF programs to instructions in user-space files. */
#pragma once

#include "base/error.h"

struct uprobe {
	u64 offset;    /* of the instruction in the file */
	u64 semaphore; /* the file offset of a counter to raise while attached, or 0 */
	u64 cookie;
};

struct uprobe_target {
	const char *path; /* as it is shown */
	int file;
	int pid; /* 0 for every process. Other processes may fire it too, on some kernels */
};

/* Whether the kernel has uprobe_multi links, which attach and detach hundreds of times faster. */
bool uprobe_has_multi(void);

/* Attaches a HOOK_UPROBE_MULTI program to all of @probes or to none. Returns a link, or -1. */
int uprobe_attach_multi(int program, const struct uprobe_target *target,
			const struct uprobe *probes, size_t count, struct error *error);

/* Attaches a HOOK_UPROBE program to one. Returns a link, or -1. */
int uprobe_attach(int program, const struct uprobe_target *target, const struct uprobe *probe,
		  struct error *error);
