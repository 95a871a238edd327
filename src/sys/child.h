/* A command that has its process ID at once, but runs only when it is told to. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct child {
	int pid;	     /* 0 once it has been reaped */
	int pidfd;	     /* readable when it has ended */
	const char *program; /* that the command names first, or NULL if only a shell can tell */
	struct child_shared *shared;
};

/* Anything but a simple command (sys/command.h) is left to the shell. */
bool child_prepare(struct arena *arena, const char *text, struct child *child, struct error *error);
void child_start(struct child *child);
bool child_has_ended(const struct child *child);

/*
 * The kernel reports an end while the process still runs its last kernel code. This waits, for a
 * second at most, until it has left its CPU.
 */
void child_await_last_switch(const struct child *child);

/* Waits for it to end. Anything but a status of 0 is a failure. */
bool child_reap(struct child *child, struct error *error);

/* A thread that traces the child calls this with its wait status, before it reaps it. */
void child_keep_status(struct child_shared *shared, int status);

/* Asks it to end, unless it has. One that was never started never runs. */
void child_dismiss(struct child *child);

/* The file that running @name would run, given the value of $PATH; or NULL. */
const char *child_find_program(struct arena *arena, const char *name, const char *search_path);
