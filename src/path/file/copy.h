/* Writes chosen events of one recording into another, with only the definitions that they need. */
#pragma once

#include "path/file/cursor.h"
#include "path/file/writer.h"

struct path_copy;

struct path_copy *path_copy_create(const struct recording *recording, struct path_writer *writer);
void path_copy_destroy(struct path_copy *copy);

/* Times come through unchanged if the cursor yields PATH_TIME and no event is skipped. */
void path_copy_event(struct path_copy *copy, const struct path_event *event);

/* Leaves @event out. Its stream gets a gap before the next event that is copied. */
void path_copy_skip(struct path_copy *copy, const struct path_event *event);
