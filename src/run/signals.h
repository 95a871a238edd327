/* Ctrl-C and its kin end a session in good order. A second one ends spile at once. */
#pragma once

#include "abi/heap.h"

/*
 * From now on a signal stops the session of @control. Returns a descriptor that is then readable.
 */
int signals_catch(struct control *control);
bool signals_were_caught(void);
void signals_release(void);
