/*
 * Attaches BPF programs to the kernel's instructions. A plain kprobe is a perf event, which ends
 * with its descriptor. Only an event that is defined in tracefs can wait for a module, or have room
 * for more than a few pending returns; such events outlive a process, so tracefs_undo.h removes
 * them if spile is killed.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* Fails, in plain words, on a kernel that has no kprobes. */
bool kprobe_is_supported(struct error *error);

/* Attaches a HOOK_KPROBE program at @address. Returns a link, or -1 with an errno in the error. */
int kprobe_attach(int program, u64 address, u64 cookie, struct error *error);

/* Whether the kernel has kprobe_multi links, which take thousands of functions in one step. */
bool kprobe_has_multi(void);

/* Attaches a HOOK_KPROBE_MULTI program to the entries or returns of all these, or of none. */
int kprobe_attach_multi(int program, const u64 *addresses, const u64 *cookies, size_t count,
			bool is_return);

/*
 * For x86-64, where such links hook returns through the function graph tracer: whether they pass
 * the stack pointer at a return. The first kernels that worked so did not. This tries one.
 */
bool kprobe_multi_passes_stack(void);

/* How often the kernel has had to skip the kprobes of such a link. Before Linux 6.7 it is 0. */
u64 kprobe_count_misses(int link);

/* Describes a hardware breakpoint, which needs an event on each CPU. */
struct perf_event_attr kprobe_breakpoint(u64 address);

enum {
	KPROBE_INSTANCE_LIMIT = 4096 /* the kernel's, on the pending returns of one function */
};

/* The events that one session has defined. It starts zeroed. */
struct kprobe_events {
	char group[32];
	size_t count;
	struct tracefs_undo *undo;
};

/*
 * Defines event number .count at @place, an address or MODULE:SYMBOL+OFFSET, and attaches a
 * HOOK_KPROBE program. With @instances it is a return probe. Returns as kprobe_attach() does.
 */
int kprobe_events_attach(struct kprobe_events *events, int program, const char *place,
			 unsigned instances, u64 cookie, struct error *error);

/* Sets each of .count numbers to how often the kernel has had to skip that event. */
void kprobe_events_count_misses(const struct kprobe_events *events, u64 *misses);

/* Removes the events. One whose link is still open is removed after that is closed. */
void kprobe_events_finish(struct kprobe_events *events);
