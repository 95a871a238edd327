/*
 * Attaches a handler to the entries or the returns of many functions in one step. The kernel does
 * that through ftrace, and gives the handler less than a kprobe does, so this takes only the sites
 * at which the handler cannot tell the difference.
 */
#pragma once

#include "provider/provider.h"
#include "sys/traceable.h"

/* The session's list of what ftrace can hook. */
struct traceable *kprobe_multi_traceable(struct resolver *resolver);

/* Whether a link tells how many hits it has missed, be it of one kprobe or of many. */
bool kernel_counts_link_misses(struct resolver *resolver);

/* Tells it, before anything is attached, that a probe point has @count returns. */
void kprobe_multi_expect_returns(struct resolver *resolver, size_t count);

/* Sets @is_attached for each site that it takes. The rest are left for kprobes. */
void kprobe_multi_attach(struct attachment *attachment, bool *is_attached);

/* How many hits the kernel has skipped so far. */
u64 kprobe_multi_count_missed(struct resolver *resolver);
