/*
 * The functions of the running kernel that ftrace can hook. The kernel is slow to list them, so ask
 * only where nothing else can tell.
 */
#pragma once

#include "sys/kallsyms.h"

/* Starts zeroed, and is read at the first question. */
struct traceable {
	bool was_sought;
	struct map addresses; /* empty if the list cannot be read, which takes root */
};

/* Whether the list is known. */
bool traceable_read(struct traceable *traceable);

/* Whether the list has a function that begins at @address, or has one of the same name. */
bool traceable_has(struct traceable *traceable, u64 address);

void traceable_free(struct traceable *traceable);
