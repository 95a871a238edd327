/* Formats the events of a recording, as text and as JSON. */
#pragma once

#include "path/view/view.h"

/* What follows the time and the thread on a line of `show`, up to and with the newline. */
void words_add_edge(struct text *line, const struct path_view *view, const struct path_edge *edge);
void words_add_instruction(struct text *line, const struct path_view *view,
			   struct path_place place);
void words_add_not_taken(struct text *line, const struct path_view *view, struct path_place place);
void words_add_note(struct text *line, const struct path_view *view, const struct path_event *note);

/* A note in a few words, with no places: "signal SIGUSR1". */
void words_add_summary(struct text *text, const struct path_event *note);

/* In a column of 12, with its unit. */
void words_add_duration(struct text *out, u64 nanoseconds);
