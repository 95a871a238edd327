/* Ctrl-C and its kin end a session in good order. A second one ends spile at once. */
#pragma once

#include "abi/heap.h"

/*
 * From now on a signal stops the session of @control. Returns a descriptor that is then readable.
 */
int signals_catch(struct control *control);
bool signals_were_caught(void);
void signals_release(void);

/*
 * From now on signal @number does nothing but ring a bell: a descriptor, the same at each call,
 * that is readable until signals_answer() says that it has rung.
 */
int signals_bell(int number);
bool signals_answer(int number);
