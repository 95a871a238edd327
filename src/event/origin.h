/* Finds the source location of an entry in the kernel's tables of events. */
#pragma once

#include "event/table.h"

/*
 * Adds the probe point that the entry stands for, as "vfs_read:5@fs/read_write.c". Where several
 * lines begin at its instruction, all are given, unless the event's name tells which was meant.
 */
void event_describe_origin(struct arena *arena, struct objects *objects,
			   const struct event_entry *entry, struct text *text);
