/*
 * SIGINT, SIGTERM, SIGHUP and SIGQUIT end a session in good order, and a second one ends spile at
 * once. Signals belong to the process, so only one session at a time can catch them.
 */
#pragma once

#include "abi/heap.h"

/* Wrappers such as sudo and timeout pass on a signal that spile has had already. */
enum {
	SIGNAL_DUPLICATE_NS = 500 * 1000 * 1000
};

/* Gives those four signals @handler, except that under nohup SIGHUP stays ignored. */
void signals_on_stop(void (*handler)(int));

/* From now on a signal stops the session of @control, and makes the result readable. */
int signals_catch(struct control *control);
bool signals_were_caught(void);
void signals_release(void);

/*
 * From now on signal @number only makes a descriptor readable. This returns it, the same at each
 * call. signals_consume() clears it, and returns whether the signal had come.
 */
int signals_watch(int number);
bool signals_consume(int number);
