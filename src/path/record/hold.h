/*
 * Keeps a fast timer from starving a thread. Delivering a signal takes several ptrace stops, and if
 * the timer has fired again by then, the thread runs nothing but its handler. So the signal is held
 * back for a little while. The program cannot see that, since the hold ends at any system call.
 */
#pragma once

#include "base/base.h"

struct task;

struct hold {
	int signal; /* the last that a timer sent */
	u64 pc;	    /* where that found the thread */
	bool is_starving, is_on;
	unsigned runs;
};

/* At the stop for a signal, and when its handler has returned. */
void hold_notice_signal(struct task *task, int signal);
void hold_begin(struct task *task);

/* Before the thread is let run, for one step or up to the next call of the translator's helper. */
void hold_count_run(struct task *task);

void hold_end(struct task *task);
