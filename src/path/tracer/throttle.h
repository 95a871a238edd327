/*
 * Keeps a fast timer from starving a thread. Delivering a signal takes several ptrace stops, and if
 * the timer has fired again by then, the thread runs nothing but its handler. So the signal is
 * blocked for a little while. The program cannot see that, since any system call unblocks it.
 */
#pragma once

#include "base/base.h"

enum {
	THROTTLE_STEPS = 100 /* how many single steps the signal stays blocked for */
};

struct task;

struct throttle {
	int signal; /* the last that a timer sent */
	u64 pc;	    /* where the thread then was */
	bool is_starving, is_on;
	unsigned steps;
};

/* Call the first at the stop for a signal, and the second when its handler has returned. */
void throttle_notice_signal(struct task *task, int signal);
void throttle_begin(struct task *task);

/*
 * A source calls this before it resumes the thread, with how many steps the run counts as. While
 * .is_on, it must see to it that the thread soon stops again.
 */
void throttle_count(struct task *task, unsigned steps);

void throttle_end(struct task *task);
