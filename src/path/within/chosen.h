/* The functions that --within names, in the files that processes map. */
#pragma once

#include "patch/plan/plan.h"
#include "path/tracer/space.h"

/* The .cookie of a gate's spot. */
enum gate_purpose {
	GATE_CHOSEN,
	GATE_LOADER,  /* libraries have come or gone */
	GATE_PROTECT, /* mprotect(), after which code may be rewritten */
};

struct chosen_file {
	struct object *object;
	struct ranges functions; /* by their own addresses */
	struct patch_plan plan;	 /* of the gates; it has no spots if none is needed */
	const char *obstacle;	 /* to the gate of a chosen function, or NULL */
};

/* Starts zeroed, but for its patterns. */
struct chosen_files {
	const struct names *patterns;
	struct map files;
	struct arena arena;
	bool has_match;
};

void chosen_free(struct chosen_files *chosen);

/* The file behind a mapping of thread @tid; or NULL, unless it is a program or a library. */
const struct chosen_file *chosen_file(struct chosen_files *chosen, int tid,
				      const struct maps_entry *mapping);

/* The symbol of the function at @address, or NULL. *@offset is from its start. */
const struct object_symbol *chosen_symbol(struct chosen_files *chosen, struct traced_space *space,
					  int tid, u64 address, u64 *offset);
