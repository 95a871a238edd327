/*
 * A trace buffer with one of ftrace's tracers, for spile's use alone. It is an instance of its own
 * where the kernel allows that tracer in one. Otherwise it is the top level of tracefs, which
 * must be idle. Paths here are relative to whichever it is, and every change is undone in the end.
 */
#pragma once

#include "sys/tracefs.h"
#include "sys/tracefs_undo.h"

enum ftrace_tracer {
	FTRACE_FUNCTION, /* each entry of a function, with its return address */
	FTRACE_GRAPH,	 /* each entry and return */
};

struct ftrace {
	enum ftrace_tracer tracer;
	char folder[48]; /* "" for the top level, or else it ends in a slash */
	struct tracefs_undo *undo;
	int lock_fd;
};

/* Leaves tracing off, on the monotonic clock, and limited to a process that does nothing. */
bool ftrace_claim(struct ftrace *ftrace, enum ftrace_tracer tracer, u64 buffer_size,
		  struct error *error);

/* The size for each CPU, unless the user chooses one. */
u64 ftrace_default_buffer_size(void);

/* Has the kernel patch its functions, which takes a while, and turns tracing on. */
bool ftrace_start(struct ftrace *ftrace, struct error *error);

/* Close the files from ftrace_open() first. Call it after a failed claim too. */
void ftrace_release(struct ftrace *ftrace);

int ftrace_open(const struct ftrace *ftrace, const char *path, int flags, struct error *error);
bool ftrace_set(struct ftrace *ftrace, const char *path, const char *value, const char *afterwards,
		struct error *error);

/* Adds threads, as "12 34", and the threads and processes that they go on to make. */
bool ftrace_follow(struct ftrace *ftrace, const char *tids, struct error *error);

/* Where the fields of an event are. */
struct ftrace_layout {
	u16 id;	  /* 0 if there is no such event */
	u16 size; /* up to the end of the last field that was asked for */
	struct ftrace_field {
		u16 offset, size;
	} fields[3];
};

/*
 * @event is "SYSTEM/NAME", and @fields names up to three, ending in NULL. Only the last may be
 * an array, as in "args[6]".
 */
bool ftrace_read_layout(const char *event, const char *const *fields, struct ftrace_layout *layout,
			struct error *error);
#define FTRACE_FIELDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

bool ftrace_enable(struct ftrace *ftrace, const char *event, struct error *error);
