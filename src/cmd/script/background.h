/* -F: the session goes on in the background. */
#pragma once

#include "base/base.h"

/*
 * Returns in a new process. The caller's waits until that has called the second function, prints
 * its ID and exits; or else exits as it does.
 */
bool background_enter(void);
void background_announce(void);
