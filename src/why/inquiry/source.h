/* What the kernel's debug info, and its source, say of an instruction. */
#pragma once

#include "event/target.h"
#include "why/replay/explain.h"

struct source_line {
	const char *function;
	const char *file; /* from the top of the kernel's tree */
	int line;
	const char *text; /* or NULL */
};

/* The function itself comes first, and then each that is inlined in the one before. */
struct source_lines VEC_OF(struct source_line);

struct shown_variable {
	const char *function, *name, *value;
};

struct shown_variables VEC_OF(struct shown_variable);

struct kernel_source {
	struct arena arena;
	struct kernel_memory *memory;
	struct event_target files;
	struct map lines;     /* by address */
	struct map explained; /* the modules that have been said to lack debug info */
};

/* @folder holds the kernel's source, or is NULL. */
void kernel_source_open(struct kernel_source *source, struct kernel_memory *memory,
			const char *folder);
void kernel_source_close(struct kernel_source *source);

/* With no debug info there are none, and a warning names what to install, once. */
struct source_lines kernel_source_lines(struct kernel_source *source, struct waypoint place);

/* In values.c: the variables at @address whose values follow from @snapshot. */
struct shown_variables kernel_source_values(struct kernel_source *source, u64 address,
					    const struct snapshot *snapshot);
