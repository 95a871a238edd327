/*
 * Attaches handlers to a few kernel functions through BPF trampolines (fentry and fexit), which
 * cost less than kprobes. They pass only the arguments and the result, so only some handlers can
 * use them.
 */
#pragma once

#include "provider/provider.h"

/* Must be told of every site on kernel code in the session, before any is attached. */
void fentry_note_site(struct resolver *resolver, const struct site *site);

/* Attaches all the sites, or none. Where it cannot, that is no error. */
bool fentry_attach(struct attachment *attachment);
