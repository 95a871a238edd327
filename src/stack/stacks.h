/*
 * A session's stacks and names: what handlers need in order to take them, the processes whose files
 * they run through, and the traces that they send. A script that takes none has no struct stacks.
 */
#pragma once

#include "run/parts.h"

/* Sets session->stacks and session->output.traces, once the heap exists and before any loading. */
bool stacks_create(struct session *session);
void stacks_destroy(struct session *session);

/* Has the session's loop take in traces as they come. */
void stacks_watch(struct session *session);

/* Readies the strings that an event handler has put in an entry of @table for the interpreter. */
void stacks_settle_entry(const struct session *session, const struct storage *global,
			 const struct table *table, ref entry);

/* Once event handlers have stopped, does the same for each global that they share. */
void stacks_settle_globals(const struct session *session);

/* Says how many stacks were cut, and why. */
void stacks_tell(struct session *session);
