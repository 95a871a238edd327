/* The running kernel's tables of probe events: kprobe_events and uprobe_events in tracefs. */
#pragma once

#include "event/definition.h"

/* One line of a table. */
struct event_entry {
	const char *group, *name;
	enum object_kind kind;
	const char *object; /* the module or the program's path; NULL for the kernel */
	const char *symbol; /* NULL if .offset is an address, or one in the program's file */
	u64 offset;
	const char *place; /* all of those, as the kernel has them */
	bool is_return;
	struct names fields;
};

struct event_entries {
	struct event_entry *items;
	size_t count, capacity;
};

/* False for a line that is not understood. */
bool event_entry_parse(struct arena *arena, const char *line, struct event_entry *entry);

/* Whether a glob of the form [GROUP:]EVENT matches. */
bool event_entry_matches(const struct event_entry *entry, const char *pattern);

/*
 * origin.c: adds the probe point that @entry stands for, as "vfs_read:5@fs/read_write.c". If
 * several lines begin at its instruction, all are given, unless the event's name tells which was
 * meant.
 */
void event_describe_origin(struct arena *arena, struct objects *objects,
			   const struct event_entry *entry, struct text *text);

/* Adds the entries of both tables. They, and @entries, grow in @arena. */
bool event_table_read(struct arena *arena, struct event_entries *entries, struct error *error);

/* Whether the running kernel is one that events can be added to @target in, by this user. */
bool event_table_admits(const struct event_target *target, struct error *error);

/*
 * Adds a site to its event. A dry run has the kernel judge the site by a private probe that is gone
 * at once. On failure, the error has a code unless the fault lies with the site alone.
 */
bool event_table_add(const struct event_definition *definition, bool is_dry, struct error *error);

/* Removes an event, with all its sites. */
bool event_table_remove(enum object_kind kind, const char *group, const char *name,
			struct error *error);
