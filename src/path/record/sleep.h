/*
 * The tracer's one way to wait: for a thread to stop, for a translated one to ring, or for a time.
 */
#pragma once

#include "path/translate/translator.h"

/* Counts SIGCHLD and sleep_wake(). */
void sleep_prepare(void);
u32 sleep_wake_count(void);

/* For signal handlers. */
void sleep_wake(void);

/* Returns early if the count is no longer @seen. @translator may be NULL. */
void sleep_until(u64 deadline, u32 seen, struct translator *translator);
