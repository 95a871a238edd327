/*
 * Tells when CPUs come online. A perf event on a CPU ends for good when that CPU goes offline, as
 * all but one do during a suspend, so whatever has an event on each CPU must open it again.
 */
#pragma once

#include "sys/perf.h"

struct hotplug {
	int descriptor; /* readable when there may be something to take */
	int uevents, clock;
	u64 slept_ns; /* how long the machine had been suspended, at the last look */
};

/* Open it before listing the CPUs, so that none can come in between. Close it even if it fails. */
bool hotplug_open(struct hotplug *hotplug, struct error *error);
void hotplug_close(struct hotplug *hotplug);

/* Adds the CPUs that have come online since the last call. @cpus grows on the C heap. */
void hotplug_take(struct hotplug *hotplug, struct cpus *cpus);
