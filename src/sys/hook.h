/* The places where the kernel runs BPF programs. A program is loaded for one of them. */
#pragma once

#include <stdbool.h>

enum hook {
	HOOK_KPROBE,	     /* the context is struct pt_regs */
	HOOK_KPROBE_MULTI,   /* the same, through ftrace; it stands in for a site's kprobe */
	HOOK_UPROBE,	     /* the same, through a perf event; the handler can be preempted */
	HOOK_UPROBE_MULTI,   /* the same, through a uprobe_multi link */
	HOOK_PERF_EVENT,     /* struct bpf_perf_event_data, which begins with the registers */
	HOOK_RAW_TRACEPOINT, /* the tracepoint's arguments, a word each */
	HOOK_COUNT
};

static inline bool is_uprobe(enum hook hook)
{
	return hook == HOOK_UPROBE || hook == HOOK_UPROBE_MULTI;
}
