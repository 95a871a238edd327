/*
 * Places in a script, and the messages that spile writes to standard error. Each compilation has a
 * struct diagnostics. A message about a place goes to the diagnostics of that place's source.
 */
#pragma once

#include "base/text.h"

struct source {
	const char *name; /* a path, "<input>" or "<tapset>/FILE" */
	const char *text;
	size_t size;
	bool builtin; /* part of spile: its statements are free of MAXACTION and of warnings */
	struct diagnostics *diagnostics;
};

/* A run of bytes in a source. With no source it is nowhere. */
struct span {
	const struct source *source;
	u32 offset, length;
};

#define NOWHERE ((struct span){})

/* Under --json, what takes each message as a line, in place of standard error. */
struct diag_sink {
	void (*write)(void *data, const char *bytes, size_t size);
	void *data;
	bool is_unseen; /* it is a file, so standard error has them too */
};

enum {
	DIAG_MOST_SHOWN = 100 /* errors about places, and as many warnings */
};

/* The hashes of the messages about places that have been shown. */
struct diag_quota {
	u64 shown[DIAG_MOST_SHOWN];
	unsigned count;
	bool is_spent;
};

/* Starts zeroed but for its settings, and needs no freeing. */
struct diagnostics {
	int verbosity;		  /* how many -v */
	bool hide_warnings;	  /* -w */
	bool warnings_are_errors; /* -W */
	struct diag_sink json;

	unsigned error_count; /* under -W, warnings and losses count too */
	struct diag_quota errors, warnings;
	bool last_was_shown;
};

/*
 * The process's own, which its command line sets. It takes the messages that belong to no
 * compilation, and a NULL pointer to diagnostics stands for it.
 */
extern struct diagnostics process_diagnostics;

/* Adds "file:line:column". */
void span_describe(struct span span, struct text *text);

/*
 * Each prints "KIND: message at file:line:column", any further lines of the message, and the source
 * line with a caret. A message about a place is shown once, however often it is reported.
 */
PRINTF_LIKE(3, 4) void diag_error(const char *kind, struct span span, const char *format, ...);
PRINTF_LIKE(2, 3) void diag_warning(struct span span, const char *format, ...);

/* Adds to the message before it, unless that one was not shown. */
PRINTF_LIKE(2, 3) void diag_note(struct span span, const char *format, ...);

#define parse_error(span, ...) diag_error("parse error", span, __VA_ARGS__)
#define semantic_error(span, ...) diag_error("semantic error", span, __VA_ARGS__)

/* The span for a message to @diagnostics that is about no place. It lasts to the block's end. */
#define NOWHERE_IN(owner) ((struct span){ .source = &(struct source){ .diagnostics = (owner) } })

#define report_error_to(diagnostics, ...) diag_error("ERROR", NOWHERE_IN(diagnostics), __VA_ARGS__)
#define report_warning_to(diagnostics, ...) diag_warning(NOWHERE_IN(diagnostics), __VA_ARGS__)
#define report_error(...) diag_error("ERROR", NOWHERE, __VA_ARGS__)
#define report_warning(...) diag_warning(NOWHERE, __VA_ARGS__)

/* A warning that work was lost, which no option hides. @total is the count so far. */
PRINTF_LIKE(4, 5)
void report_loss_to(struct diagnostics *diagnostics, const char *what, u64 total,
		    const char *format, ...);

/* Advice that -w hides, and that -W does not make an error. */
PRINTF_LIKE(2, 3) void report_hint_to(struct diagnostics *diagnostics, const char *format, ...);

/* The process's log: prints a line when -v was given at least @level times. */
PRINTF_LIKE(2, 3) void diag_verbose(int level, const char *format, ...);
