/*
 * A *gate* is a jump at the start of a function, by which a thread that runs natively comes to the
 * recorder. A breakpoint would kill the program if the recorder died, and a gate then does nothing.
 */
#pragma once

#include "patch/plan/stubs.h"
#include "path/tracer/tracer.h"
#include "path/within/chosen.h"
#include "path/within/gate.h"

/* A process shares these two with the children that it forks. */
struct gate_post {
	unsigned users;
	struct gate_page *page;
	u64 address;
	u32 bell; /* as last seen */
};

struct gate_area {
	unsigned users;
	u64 start; /* of its copy of gate.h's code, which the stubs follow */
	struct patch_stubs stubs;
};

struct gated_module {
	const struct chosen_file *file;
	u64 bias;
	struct gate_area *area; /* or NULL */
	bool is_mapped;
};

/* Starts zeroed, but for its space. */
struct space_gates {
	struct traced_space *space;
	struct gate_post *post; /* or NULL */
	VEC(struct gated_module) modules;
	bool has_scanned;
	bool is_open;	   /* it has no gates, so no thread may run natively */
	bool has_old_post; /* from an earlier recorder */
};

void gates_free(struct space_gates *gates);

/* For the child of a fork. */
void gates_copy(struct space_gates *copy, const struct space_gates *gates);

/*
 * Follows the files that @task has mapped, and puts gates in the new ones. At the first call, other
 * threads may be running them. After a failure, which it reports, the space is open.
 */
void gates_scan(struct space_gates *gates, struct chosen_files *chosen, struct tracer *tracer,
		struct task *task);

/* Takes them all out, and leaves the space open. */
void gates_remove(struct space_gates *gates, struct tracer *tracer, struct task *task);

/* If the stopped thread waits in a gate, puts it back where it was before the jump. */
void gates_back_out(const struct space_gates *gates, struct task *task);

/* The first of the gates whose jump is at @address, with their module's bias; or NULL. */
const struct patch_spot *gates_at(const struct space_gates *gates, u64 address, u64 *bias);

/* Where to run the instruction at @address natively, if a jump covers it; or 0. */
u64 gates_bypass(const struct space_gates *gates, u64 address);
