/* Perf events: opening them, with errors in plain words, and running BPF programs on them. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/vec.h"

struct cpus VEC_OF(int);

/* Adds the number of each CPU that is online. @cpus grows on the C heap. */
bool perf_online_cpus(struct cpus *cpus, struct error *error);

/* The same with those that are offline, and also with those that could yet be plugged in. */
bool perf_present_cpus(struct cpus *cpus, struct error *error);
bool perf_possible_cpus(struct cpus *cpus, struct error *error);

/* Whether the @error from opening an event on @cpu means only that it has gone offline. */
bool perf_cpu_has_gone(int cpu, const struct error *error);

/* Whether kernel.perf_event_paranoid is at Debian's level, where CAP_PERFMON opens no event. */
bool perf_needs_admin(void);

/* The kernel's tick rate, CONFIG_HZ. */
unsigned perf_tick_rate(void);

/* The attr.type of an event source such as "uprobe" or "intel_pt"; -1 if the kernel has none. */
int perf_source_type(const char *source);

/*
 * Opens an event for a thread (or -1) on a CPU (or -1), and sets attr->size. On failure it gives
 * -1, with the errno in error->code and a text that speaks of @what.
 */
int perf_open(struct perf_event_attr *attr, int pid, int cpu, const char *what,
	      struct error *error);

/*
 * Runs @program with @cookie whenever the event fires, and enables the event. The result is a link,
 * which keeps the event open and detaches when it is closed; or -1.
 */
int perf_attach(int event, int program, u64 cookie, struct error *error);
