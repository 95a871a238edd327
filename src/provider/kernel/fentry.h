/*
 * Attaches a handler to a kernel function through its BPF trampoline (fentry or fexit), which costs
 * less than a kprobe. That passes only the arguments and the result, so not every handler can use
 * it.
 */
#pragma once

#include "provider/provider.h"

/* Must be told of every site on kernel code in the session, before any is attached. */
void fentry_note_site(struct resolver *resolver, const struct site *site);

/* Gives false if the handler needs a kprobe after all. */
bool fentry_attach(struct attachment *attachment);
