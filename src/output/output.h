/* Where records go: text to a file, warnings and errors to standard error, commands to a shell. */
#pragma once

#include "output/files.h"
#include "sema/program.h"

struct named_trace;
struct traces;

/* An argument of a print statement. */
struct output_value {
	u64 number;
	const char *string;		 /* NULL for a number */
	const struct named_trace *trace; /* if the string is a stack that arrived; or NULL */
};

/* If it is set, it gets the arguments of each print statement, and nothing is formatted. */
struct output_sink {
	void (*take)(void *data, const struct output_value *values);
	void *data;
	bool shows_cuts; /* of strings itself, so they are not counted as a loss */

	/* For path_save(), whether or not the rest is set. */
	void (*save_path)(void *ring, const char *file, u64 time);
	void *ring;
};

/* The caller sets the members up to .traces, and zeroes the rest. */
struct output {
	const struct program *program;
	struct diagnostics *diagnostics;
	struct output_files *files;
	struct output_sink sink;
	bool json;
	struct traces *traces; /* or NULL, for a script that takes no stacks */

	struct text pending;
	struct text reply; /* what a procfs or prometheus handler answers with */
	struct diag_sink outer_messages;
	int failure;	      /* the errno of a write that failed; later text is dropped */
	VEC(char *) commands; /* of system(), which wait for the next flush */
	VEC(int) shells;      /* those that are running */
};

/* Under --json, messages become part of the output from here until output_finish(). */
void output_begin(struct output *output);

/* Adds text of spile's own, as if the script had printed it. */
void output_print(struct output *output, const struct text *text);

/* Takes the records of one handler. @data is a struct output, as struct runtime_output needs. */
void output_records(void *data, const void *records, size_t size);

/* Shows a run-time error, after all that was printed before it. */
void output_error(struct output *output, u64 position, const char *message);

/* Switches to the next file, after writing what is pending. */
void output_switch_file(struct output *output);
void output_flush(struct output *output);

/* Returns whether all text was written. If not, it has reported why. */
bool output_finish(struct output *output);
