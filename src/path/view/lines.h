/* The source lines of the straight runs of code between a recording's events, and their text. */
#pragma once

#include "path/file/cursor.h"
#include "path/view/code.h"

struct ran_file {
	const char *path;
	u32 number;
	bool was_read;
	struct text text; /* empty if it cannot be read */
	VEC(u32) starts;  /* of its lines */
};

struct ran_line {
	struct ran_file *file;
	int line;
};

/* Starts zeroed, but for its code. Runs are numbered from 1; files and lines from 0. */
struct ran_lines {
	struct code *code;
	VEC(struct ran_file *) files;
	VEC(struct ran_line) lines;

	struct arena arena;
	struct map files_by_path, lines_by_place, runs_by_ends;
	VEC(struct ran_run) runs;
	VEC(u32) run_lines;
};

struct ran_run {
	struct path_place start;
	u64 last;	  /* the address of its last instruction */
	u32 first, count; /* in .run_lines, once .is_read */
	bool is_read;
};

void lines_free(struct ran_lines *lines);

/* The run that led up to @event, with a branch's own instruction or one that faulted; or 0. */
u32 lines_run(struct ran_lines *lines, const struct path_event *event);

/* The numbers of its lines, in the order that they ran. They last until the next call. */
const u32 *lines_of_run(struct ran_lines *lines, u32 number, size_t *count);

/* The second gives a copy, with spaces for tabs and no newline; or NULL. */
bool lines_have_text(const struct ran_line *line);
char *lines_text(const struct ran_line *line);
