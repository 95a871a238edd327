/* Places in a script, and the messages that spile writes to standard error. */
#pragma once

#include "base/text.h"

struct source {
	const char *name; /* a path, "<input>" or "<tapset>/FILE" */
	const char *text;
	size_t size;
	bool builtin; /* part of spile: its statements are free of MAXACTION and of warnings */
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

struct diag_settings {
	int verbosity;		  /* how many -v */
	bool hide_warnings;	  /* -w */
	bool warnings_are_errors; /* -W */
	struct diag_sink json;
};

extern struct diag_settings diag_settings;

/* Adds "file:line:column". */
void span_describe(struct span span, struct text *text);

/*
 * Each prints "KIND: message at file:line:column", any further lines of the message, and the source
 * line with a caret. A message about a place is shown once, however often it is reported.
 */
PRINTF_LIKE(3, 4) void diag_error(const char *kind, struct span span, const char *format, ...);
PRINTF_LIKE(2, 3) void diag_warning(struct span span, const char *format, ...);

/* A warning that work was lost, which no option hides. @total is so far. */
PRINTF_LIKE(3, 4) void diag_loss(const char *what, u64 total, const char *format, ...);

/* Adds to the message before it, unless that one was not shown. */
PRINTF_LIKE(2, 3) void diag_note(struct span span, const char *format, ...);

#define parse_error(span, ...) diag_error("parse error", span, __VA_ARGS__)
#define semantic_error(span, ...) diag_error("semantic error", span, __VA_ARGS__)
#define report_error(...) diag_error("ERROR", NOWHERE, __VA_ARGS__)
#define report_warning(...) diag_warning(NOWHERE, __VA_ARGS__)

/* Prints a line when -v was given at least @level times. */
PRINTF_LIKE(2, 3) void diag_verbose(int level, const char *format, ...);

/* How many errors were reported; under -W, warnings and losses count. */
unsigned diag_error_count(void);

/* Forgets the count and what was shown, before another script is compiled. */
void diag_reset(void);
