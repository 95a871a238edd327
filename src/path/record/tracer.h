/*
 * Follows processes with ptrace: their threads, children, programs and signals.
 *
 * At every stop a thread is first given the registers that it would have had untraced. So the
 * kernel builds signal frames, forks and dumps core from real addresses, and the thread can be let
 * go at any stop. It then goes on in the translator's cache if it can, and otherwise by one step.
 */
#pragma once

#include <signal.h>

#include "path/file/writer.h"
#include "path/hardware/hardware.h"
#include "path/kernel/kernel.h"
#include "path/translate/translator.h"

struct tracer;

/* @translator is NULL to step through everything. */
struct tracer *tracer_create(struct path_writer *writer, struct translator *translator);
void tracer_destroy(struct tracer *tracer);

/* Tells these of its threads too. Either may be NULL. With @hardware, nothing is stepped. */
void tracer_extend(struct tracer *tracer, struct kernel_recorder *kernel,
		   struct hardware *hardware);

/* A kernel_ownership, whose context is a tracer. */
bool tracer_owns(void *tracer, int tid, u64 address);

/* Takes all the threads of a running process. */
bool tracer_attach(struct tracer *tracer, int pid, struct error *error);

/* Starts a program, and returns its pid or -1. @prepare runs in the child. */
int tracer_launch(struct tracer *tracer, char *const *argv, void (*prepare)(void),
		  struct error *error);

/*
 * Serves the threads until monotonic time @deadline, or until tracer_wake(). Returns whether any
 * are left.
 */
bool tracer_run(struct tracer *tracer, u64 deadline);

/* For a signal handler. */
void tracer_wake(void);

/* Has tracer_run() let each thread go as soon as it can. */
void tracer_detach(struct tracer *tracer);

/* Whether the program that was launched has ended, and with what wait status. */
bool tracer_child_ended(const struct tracer *tracer, int *status);

/* Has the tracer @data throw all translated code away, since a probe has been put in the original.
 */
void tracer_reread_code(void *data);
