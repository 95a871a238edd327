/* The cgroup that a session is confined to, and the namespaces whose IDs the ns_* functions give.
 */
#pragma once

#include "provider/provider.h"

/* As the options name them. Each may be NULL or 0. */
struct confinement {
	const char *cgroup, *container;
	int namespaces; /* a process */
};

/* Finds them, and sets the resolver up. Call it before any probe is resolved. */
bool confinement_open(struct resolver *resolver, const struct confinement *wanted,
		      struct error *error);

/* The value of one of the session facts from SESSION_CGROUP to SESSION_USER_NAMESPACE. */
s64 confinement_fact(struct resolver *resolver, enum session_fact fact);
